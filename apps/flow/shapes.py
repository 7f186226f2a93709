"""What the flow endpoints take and give, for validation and for the API's schema."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from apps.flow.engine.outlook import MAX_HORIZON_S, MIN_HORIZON_S
from apps.flow.engine.perceptron import ACTIVATIONS
from apps.flow.engine.study import MAX_STRUCTURES
from apps.flow.models import Training
from apps.jobs.api import JobSerializer

MAX_CHANGES = 50


def _figure(help_text: str = "") -> s.FloatField:
    return s.FloatField(allow_null=True, help_text=help_text or None)


def _series(help_text: str = "") -> s.ListField:
    return s.ListField(child=_figure(), help_text=help_text or None)


class FlowPeak(s.Serializer[Any]):
    peak_tph = _figure("The highest flow in the look-ahead. Null, like every figure, where it is unknown.")
    peak_in_s = _figure()
    capacity_tph = _figure("At the belt's present speed.")
    overload_in_s = _figure("Null if no overload is foreseen.")


class FlowBelt(FlowPeak):
    code = s.CharField()
    name = s.CharField(allow_blank=True)
    state = s.ChoiceField(["running", "stopped", "unknown"])
    speed_mps = _figure()
    feed_tph = _figure()
    inflow_tph = _figure()
    outflow_tph = _figure()
    carried_t = _figure()
    transit_s = _figure("From tail to head at the present speed.")
    load_kg_m = _series("Over equal stretches from the tail to the head.")
    length_m = s.FloatField()
    rated_mps = s.FloatField()
    rated_tph = s.FloatField()
    full_load_kg_m = s.FloatField()
    is_feeder = s.BooleanField()
    sensors = s.DictField(child=s.CharField(allow_null=True), help_text="Sensor codes by kind.")
    missing = s.ListField(child=s.CharField(), help_text="The kinds of sensor that it needs and has no reading of.")
    curves = s.ListField(child=s.DictField())
    transfers = s.ListField(child=s.DictField())


class FlowHazard(s.Serializer[Any]):
    kind = s.CharField()
    subject = s.CharField()
    conveyor = s.CharField()
    severity = s.ChoiceField(["warning", "critical"])
    message = s.CharField()
    advice = s.CharField()
    details = s.DictField()


class FlowNetwork(s.Serializer[Any]):
    time = s.DateTimeField(allow_null=True)
    current = s.BooleanField(help_text="False while the state is out of date; every conveyor is then unknown.")
    conveyors = FlowBelt(many=True)
    hazards = FlowHazard(many=True)
    not_modelled = s.ListField(child=s.CharField(), help_text="Conveyors with no speed or feed sensor and no transfer.")


class FlowSeries(s.Serializer[Any]):
    in_s = s.ListField(child=s.IntegerField(), help_text="Seconds from `time`.")
    inflow_tph = _series()
    outflow_tph = _series()


class FlowAhead(FlowSeries):
    certain_inflow_tph = _series("The part that is on the belts already. The rest assumes that the feeds are held.")
    certain_outflow_tph = _series()


class FlowScale(s.Serializer[Any]):
    outflow_tph = _series("What the belt scale read.")
    compared_s = s.IntegerField()
    model_t = _figure()
    scale_t = _figure()
    difference_percent = _figure("Positive where the model gives more than the scale.")
    rmse_tph = _figure()


class FlowPast(FlowSeries):
    scale = FlowScale(allow_null=True)


class FlowConveyor(s.Serializer[Any]):
    code = s.CharField()
    time = s.DateTimeField()
    past = FlowPast()
    ahead = FlowAhead()


class FlowWhatIfQuery(s.Serializer[Any]):
    change = s.ListField(
        child=s.CharField(max_length=120),
        min_length=1,
        max_length=MAX_CHANGES,
        help_text="SENSOR=VALUE, for a speed or a feed sensor. Repeat it for more.",
    )
    horizon = s.IntegerField(min_value=MIN_HORIZON_S, max_value=MAX_HORIZON_S, default=None, help_text="In seconds.")
    conveyor = s.CharField(max_length=64, default="", help_text="Whose series to give.")


class FlowPlace(s.Serializer[Any]):
    place = s.CharField()
    kind = s.ChoiceField(["conveyor", "transfer", "section"])
    before = FlowPeak()
    after = FlowPeak()


class FlowWhatIf(s.Serializer[Any]):
    time = s.DateTimeField()
    horizon_s = s.IntegerField()
    places = FlowPlace(many=True)
    conveyor = s.CharField()
    before = FlowAhead()
    after = FlowAhead()


class FlowStudy(s.Serializer[Any]):
    conveyor = s.CharField(max_length=64, required=False, allow_blank=True, help_text="Predict only this one.")
    structures = s.ListField(child=s.CharField(max_length=40), max_length=MAX_STRUCTURES, required=False)
    activations = s.ListField(child=s.ChoiceField(ACTIVATIONS), required=False)
    lagged = s.BooleanField(required=False)
    repeating = s.BooleanField(required=False)
    seed = s.IntegerField(required=False)
    effort = s.FloatField(required=False, help_text="Scales the number of training steps: 0.01 to 10.")


class FlowScores(s.Serializer[Any]):
    id = s.IntegerField()
    structure = s.CharField()
    activation = s.ChoiceField(ACTIVATIONS)
    mse = s.FloatField(help_text="On held-out rows, summed over the outputs, in (1,000 t/h)².")
    mean_mse = s.FloatField(help_text="The same for always guessing the mean.")
    rmse_tph = s.FloatField()
    peak_error_tph = s.FloatField()
    training_s = s.FloatField()


class FlowOutflow(s.Serializer[Any]):
    code = s.CharField()
    exact_tph = _series()
    predicted_tph = _series()


class FlowPrediction(FlowScores):
    time_s = _series()
    outflows = FlowOutflow(many=True)


class FlowTraining(s.ModelSerializer[Training]):
    job = JobSerializer(allow_null=True)
    perceptrons = s.SerializerMethodField()

    class Meta:
        model = Training
        fields = ["id", "created_at", "options", "outlets", "job", "perceptrons"]

    @extend_schema_field(FlowScores(many=True))
    def get_perceptrons(self, training: Training) -> list[dict[str, Any]]:
        return [{"id": each.pk, **each.scores} for each in training.perceptrons.all()]
