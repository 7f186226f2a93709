"""Admin forms: the rules that span several rows, and the slips of people who type."""

import math
from datetime import datetime, time
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.common.admin import TwoLists
from apps.common.engine.errors import InputError
from apps.plant import adjustments, retiring
from apps.plant.current import current_plant, describe, describe_transfer
from apps.plant.engine import checks, description, routes
from apps.plant.engine.sensor_kinds import SENSOR_KINDS
from apps.plant.models import Area, Conveyor, Section, Sensor, Site
from apps.plant.models.fields import check_code

# These lie among the system's zone files. A browser refuses them, which would stop every page's scripts.
NOT_ZONES = {"Factory", "localtime"}
_LIST_ERRORS = {"item_invalid": "Separate the values with commas. Value %(nth)s is refused:"}


class CodeForm(forms.ModelForm):
    def clean_code(self) -> str:
        try:
            check_code(self.instance, self.cleaned_data["code"])
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return self.cleaned_data["code"]


class PlantForm(CodeForm):
    def clean(self) -> None:
        super().clean()
        for field in self.instance._meta.concrete_fields:
            # A figure that has a default may be left empty.
            if field.has_default() and not field.null and self.cleaned_data.get(field.name, 0) in (None, ""):
                self.cleaned_data[field.name] = field.get_default()
        for name in checks.PLAUSIBLE:
            try:
                checks.check_unit(name, self.cleaned_data.get(name))
            except InputError as error:
                self.add_error(name, str(error))

    def full_clean(self) -> None:
        """A constraint's message starts with a field's name in the code. Show it beside that field instead."""
        super().full_clean()
        for message in self.errors.pop(NON_FIELD_ERRORS, []):
            name, _, rule = str(message).partition(" ")
            if name in self.fields:
                self.add_error(name, f"This {rule}")
            else:
                self.add_error(None, message)


class SiteForm(forms.ModelForm[Site]):
    time_zone = forms.ChoiceField(
        choices=lambda: [(name, name) for name in sorted(available_timezones() - NOT_ZONES)],
        help_text="Pages and reports show times in this zone.",
    )

    class Meta:
        error_messages = {"shift_starts": _LIST_ERRORS}

    def clean_shift_starts(self) -> list[time]:
        starts = self.cleaned_data["shift_starts"]
        if len(set(starts)) < len(starts):
            raise forms.ValidationError(_("Two shifts cannot start at the same time."))
        return starts


class AreaForm(CodeForm):
    conveyors = forms.ModelMultipleChoiceField(
        Conveyor.objects.all(),
        required=False,
        widget=TwoLists("conveyors"),
        help_text="A conveyor has one area, so one that you choose here leaves its other area.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk:
            self.initial["conveyors"] = list(self.instance.conveyors.all())

    def save_conveyors(self, area: Area) -> None:
        """One by one, so that each conveyor's history has its move."""
        chosen = set(self.cleaned_data["conveyors"])
        for conveyor in chosen ^ set(area.conveyors.all()):
            conveyor.area = area if conveyor in chosen else None
            conveyor.save()


class ConveyorForm(PlantForm):
    def clean(self) -> None:
        super().clean()
        if self.instance.pk and not self.errors:
            for section in self.instance.sections.filter(retired_at=None):
                _check_fit(section, self.cleaned_data["length_m"], self.cleaned_data["belt_width_mm"])
            if beyond := self.instance.sensors.filter(retired_at=None, position_m__gt=self.cleaned_data["length_m"]):
                raise forms.ValidationError(_("%(code)s would lie beyond the conveyor.") % {"code": beyond[0]})


class SectionForm(PlantForm):
    class Meta:
        labels = {"elevations_deg": "Possible elevations (°)", "troughs_deg": "Possible troughs (°)"}
        error_messages = {"elevations_deg": _LIST_ERRORS, "troughs_deg": _LIST_ERRORS}

    def clean(self) -> None:
        super().clean()
        if not self.errors:
            conveyor = self.cleaned_data["conveyor"]
            _check_fit(Section(**self.cleaned_data), conveyor.length_m, conveyor.belt_width_mm)


def _check_fit(section: Section, length_m: float, belt_width_mm: float) -> None:
    try:
        checks.check_stretch(section.turns, section.position_m, section.curve_start_m, section.curve_end_m)
        furthest_m = section.curve_end_m or section.position_m
        checks.check_fit(section.code, furthest_m, section.centre_roll_mm, length_m, belt_width_mm)
    except InputError as error:
        raise _shown(error) from error


class StoredTimeField(forms.SplitDateTimeField):
    """A stored time that is left alone stays as it is, even in the hour that repeats, where Django would refuse it."""

    stored: datetime | None = None

    def compress(self, data_list: Any) -> Any:
        shown = self.stored and timezone.localtime(self.stored).replace(microsecond=0)
        if shown and list(data_list) == [shown.date(), shown.time()]:
            return self.stored
        try:
            return super().compress(data_list)
        except forms.ValidationError as error:
            if error.code != "ambiguous_timezone":
                raise
            words = _("The clocks skip or repeat this time. To choose a repeated one, use Correct under Adjustments.")
            raise forms.ValidationError(words, error.code) from error


class FrameSettingForm(PlantForm):
    class Meta:
        field_classes = {"set_at": StoredTimeField}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.instance.pk and isinstance(field := self.fields.get("set_at"), StoredTimeField):
            field.stored = self.instance.set_at

    def clean_set_at(self) -> Any:
        if self.cleaned_data["set_at"] > timezone.now():
            raise forms.ValidationError("Record a setting once it has been made, not ahead of time.")
        return self.cleaned_data["set_at"]


class FrameSettingFormSet(forms.BaseInlineFormSet):
    by: str

    def save(self, commit: bool = True) -> list[Any]:
        with adjustments.rewriting_frames(self.instance.pk):
            return super().save(commit)

    def save_new(self, form: Any, commit: bool = True) -> Any:
        form.instance.set_by = self.by
        return super().save_new(form, commit)

    def save_existing(self, form: Any, obj: Any, commit: bool = True) -> Any:
        adjustments.keep_as_correction(obj, "Changed in the admin site", by=self.by)
        return super().save_existing(form, obj, commit)


class SensorRowForm(PlantForm):
    """One row of the sensors of a conveyor, a section or a bin."""

    class Meta:
        widgets = {name: forms.TextInput({"size": size}) for name, size in {"code": 14, "name": 14, "unit": 6}.items()}

    def clean(self) -> None:
        super().clean()
        if self.errors:
            return
        kind, conveyor = self.cleaned_data.get("kind", "level"), self.cleaned_data.get("conveyor")
        try:
            checks.check_sender_unit(kind, self.cleaned_data.get("unit"))
        except InputError as error:
            self.add_error("unit", _shown(error))
        if conveyor and (self.cleaned_data.get("position_m") or 0) > (conveyor.length_m or math.inf):
            self.add_error("position_m", _("This lies beyond the conveyor."))
        if kind != "state" and self.instance.pk and (transfer := self.instance.gated_transfers.first()):
            self.add_error("kind", _("It is the gate of the transfer from %(ends)s.") % {"ends": transfer})

    def save(self, commit: bool = True) -> Any:
        if self.instance.pk and "unit" in self.changed_data:
            self.instance.calibrated_at = timezone.now()
        return super().save(commit)


class SensorForm(SensorRowForm):
    class Meta:
        widgets: dict[str, Any] = {}

    def clean(self) -> None:
        super().clean()
        place = {name: self.cleaned_data.get(name) for name in ("kind", "section", "conveyor", "bin", "position_m")}
        if not self.errors and (rival := Sensor(pk=self.instance.pk, **place).rival()):
            raise forms.ValidationError(_("%(code)s has this place already.") % {"code": rival})


class SensorFormSet(forms.BaseInlineFormSet):
    """A tick under Delete retires the sensor."""

    by: str

    def save_existing_objects(self, commit: bool = True) -> list[Any]:
        # First, so that another row may take the place in the same save.
        retiring.retire([form.instance for form in self.deleted_forms if form.instance.pk], by=self.by)
        return super().save_existing_objects(commit)

    def delete_existing(self, obj: Any, commit: bool = True) -> None:
        pass

    def clean(self) -> None:
        super().clean()
        rows = [form.cleaned_data for form in self.forms if form.cleaned_data and not form.cleaned_data.get("DELETE")]
        if found := retiring.obstacles([form.instance for form in self.deleted_forms if form.instance.pk]):
            raise forms.ValidationError(found)
        sensors = [form.instance for form in self.forms if form.cleaned_data in rows and not form.errors]
        places = [(sensor.kind, sensor.place_m) for sensor in sensors if SENSOR_KINDS[sensor.kind].is_single]
        if len(set(places)) < len(places):
            raise forms.ValidationError(_("There can be only one sensor of each kind in one place."))
        codes = [row["code"].casefold() for row in rows if "code" in row]
        if len(set(codes)) < len(codes) and any("code" in form.changed_data for form in self.forms):
            raise forms.ValidationError(_("Codes must differ in more than letter case."))


class TransferFormSet(forms.BaseInlineFormSet):
    def clean(self) -> None:
        super().clean()
        if any(self.errors):
            return
        stored, parent = current_plant(), self.instance
        type = "conveyor" if isinstance(parent, Conveyor) else "bin"
        code = stored.codes(type).get(parent.pk, parent.code)
        rows = [form.instance for form in self.forms if form.cleaned_data and not form.cleaned_data["DELETE"]]
        if any(bool(row.target) == bool(row.target_bin) for row in rows):
            raise forms.ValidationError(_("A transfer leads to either a conveyor or a bin."))
        # The plant as it will be, with this conveyor or bin as its own form has it.
        conveyors, bins = dict(stored.plant.conveyor_by_code), dict(stored.plant.bin_by_code)
        if type == "bin":
            bins[code] = describe(description.BinSpec, parent, code=code)
        elif parent.length_m:
            conveyors[code] = describe(description.ConveyorSpec, parent, code=code, area=None, sections=())
        else:
            return
        transfers = [transfer for transfer in stored.plant.transfers if transfer.source != code]
        transfers += [describe_transfer(row, code, str(row.destination)) for row in rows]
        parts = {"conveyors": conveyors.values(), "bins": bins.values(), "transfers": transfers}
        try:
            plant = description.PlantSpec.model_construct(None, sensors=stored.plant.sensors, **parts)
            routes.check_transfers(plant)
        except InputError as error:
            raise _shown(error) from error


def _shown(error: InputError) -> forms.ValidationError:
    return forms.ValidationError(f"{str(error)[0].upper()}{str(error)[1:]}.")
