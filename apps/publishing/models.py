import secrets

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from simple_history.models import HistoricalRecords

from apps.common.fields import SecretField
from apps.common.languages import LANGUAGES
from apps.plc.health import UNREPORTED_S

_PORT = [MinValueValidator(1), MaxValueValidator(65_535)]
_ONE_LEVEL = RegexValidator(r"[/+#\x00-\x1f]", "Give one name, without /, + or #.", inverse_match=True)


class OutputSettings(models.Model):
    language = models.CharField(
        max_length=10, choices=LANGUAGES, default="en", help_text="Of the remedy's text. Figures are always metric."
    )

    class Meta:
        abstract = True

    @property
    def health_key(self) -> str:
        return f"{self._meta.model_name}:{self.pk}"

    def fault(self, now_s: float) -> str:
        """Why an enabled output does not publish. Empty if it does."""
        health = OutputHealth.objects.filter(pk=self.health_key).first()
        if health is None or abs(now_s - health.reported_s) > UNREPORTED_S:
            return "no worker is running it yet"
        return health.fault


class OpcUaServer(OutputSettings):
    """One row."""

    enabled = models.BooleanField(default=False)
    address = models.GenericIPAddressField(
        "listen on",
        default="127.0.0.1",
        help_text="One of this machine's addresses. 127.0.0.1 serves only this machine, and 0.0.0.0 all its networks.",
    )
    port = models.PositiveIntegerField(default=4840, validators=_PORT)
    host_name = models.CharField(
        max_length=253,
        blank=True,
        validators=[RegexValidator(r"^[A-Za-z0-9.:-]+\Z", "Give only a name or an IP address.")],
        help_text="The name or address by which clients reach it, if that is another. It goes into the certificate.",
    )
    username = models.CharField(max_length=200, default="scada")
    password = SecretField(blank=True, help_text="At least 12 characters.")
    allow_anonymous = models.BooleanField(
        "allow clients without a login", default=False, help_text="Anyone who can reach the port can then read."
    )
    allow_unencrypted = models.BooleanField(
        "allow security None", default=False, help_text="Values could then be read or changed on their way."
    )
    trusted_clients = models.TextField(
        blank=True, help_text="Clients' own certificates, as PEM. If any is here, only these clients may connect."
    )
    certificate = models.TextField(blank=True, help_text="As PEM. One is made if this is empty.")
    key = SecretField(blank=True, help_text="As PEM, without a passphrase.")

    history = HistoricalRecords(excluded_fields=["password", "key"])

    class Meta:
        verbose_name = verbose_name_plural = "OPC UA server"

    def __str__(self) -> str:
        return "OPC UA server"


def new_client_id() -> str:
    return f"beltsite{secrets.token_hex(6)}"


class MqttPublisher(OutputSettings):
    class Format(models.TextChoices):
        JSON = "json", "JSON"
        SPARKPLUG = "sparkplug", "Sparkplug B"

    name = models.CharField(max_length=120, unique=True)
    enabled = models.BooleanField(default=True)
    host = models.CharField(max_length=253, help_text="A name or an IP address.")
    port = models.PositiveIntegerField(blank=True, validators=_PORT, help_text="Leave empty for the usual one.")
    security = models.CharField(max_length=20, choices=[("tls", "TLS"), ("none", "None")], default="tls")
    username = models.CharField(max_length=200, blank=True)
    password = SecretField(blank=True)
    format = models.CharField(max_length=10, choices=Format, default=Format.JSON)
    prefix = models.CharField("topic prefix", max_length=200, default="beltsite", help_text="For JSON.")
    group = models.CharField(max_length=100, default="Beltsite", validators=[_ONE_LEVEL], help_text="For Sparkplug B.")
    node = models.CharField(
        "edge node", max_length=100, default="Results", validators=[_ONE_LEVEL], help_text="For Sparkplug B."
    )
    trusted_certificate = models.TextField(
        blank=True, help_text="The broker's certificate or its authority's, as PEM. Empty to trust the machine's."
    )
    client_certificate = models.TextField(blank=True, help_text="As PEM, if the broker asks for one.")
    client_key = SecretField(blank=True, help_text="As PEM, without a passphrase.")
    client_id = models.CharField(max_length=23, default=new_client_id, editable=False)

    history = HistoricalRecords(excluded_fields=["password", "client_key", "client_id"])

    class Meta:
        ordering = ["name"]
        verbose_name = "MQTT publisher"

    def __str__(self) -> str:
        return self.name


class OutputHealth(models.Model):
    """What the worker that runs an output last knew. Kept apart, so that it overwrites no setting."""

    key = models.CharField(max_length=40, primary_key=True)
    reported_s = models.FloatField(default=0)
    # Empty while it works.
    fault = models.TextField(blank=True)
    # Sparkplug numbers a node's sessions, also across restarts.
    sessions = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return self.key
