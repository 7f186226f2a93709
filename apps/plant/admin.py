from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html

from apps.common.admin import AutocompleteRows, ReadOnlyAdmin, SingleRowAdmin
from apps.common.history_admin import HistoryAdmin
from apps.plant import forms
from apps.plant.current import current_plant
from apps.plant.engine.levels import levels
from apps.plant.engine.ranges import range_rows
from apps.plant.models import Area, Bin, Conveyor, FrameSetting, Range, Section, Sensor, Site, Transfer
from apps.plant.models.sensors import kinds_of
from apps.plant.models.transfers import LEAVES_ONE_IN_USE
from apps.plant.retiring_admin import RetiringAdmin
from apps.plant.sensors import give_sensor


@admin.register(Site)
class SiteAdmin(SingleRowAdmin, HistoryAdmin):
    form = forms.SiteForm


@admin.register(Area)
class AreaAdmin(HistoryAdmin):
    form = forms.AreaForm
    list_display = ["code", "name", "its_conveyors"]
    search_fields = ["code", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Area]:
        return Area.objects.prefetch_related("conveyors")

    @admin.display(description="conveyors")
    def its_conveyors(self, area: Area) -> str:
        return ", ".join(conveyor.code for conveyor in area.conveyors.all() if conveyor.retired_at is None)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        form.save_conveyors(form.instance)


class InUseRows:
    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).filter(retired_at=None)  # type: ignore[misc]


class SectionInline(InUseRows, ReadOnlyAdmin, admin.TabularInline[Section, Conveyor]):
    model = Section
    fields = ["code", "name", "position_m", "strand", "turns", "radius_m"]
    show_change_link = True


class SensorInline(InUseRows, admin.TabularInline[Sensor, Any]):
    model = Sensor
    form = forms.SensorRowForm
    formset = forms.SensorFormSet
    owners: tuple[str | None, ...]
    extra = 0

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "kind":
            kwargs["choices"] = [
                choice for choice in db_field.get_choices() if choice[0] in ("", *kinds_of(*self.owners))
            ]
        return super().formfield_for_choice_field(db_field, request, **kwargs)


class ConveyorSensorInline(SensorInline):
    owners = ("conveyor", None)
    fields = ["code", "kind", "position_m", "unit", "name", "period_s"]
    verbose_name_plural = "speed, feed, scale and other sensors (optional; Delete retires one, and keeps its readings)"


class TransferInline(AutocompleteRows, admin.StackedInline[Transfer, Any]):
    model = Transfer
    revertible = True
    form = forms.PlantForm
    fk_name = "source"
    formset = forms.TransferFormSet
    fields = [
        ("target", "target_bin"),
        ("share", "end"),
        ("lands_at_m", "capacity_tph"),
        ("gate", "gate_state"),
        "needs_running",
    ]
    verbose_name_plural = "transfers from it"
    autocomplete_fields = ["target"]
    extra = 0


@admin.register(Conveyor)
class ConveyorAdmin(RetiringAdmin):
    form = forms.ConveyorForm
    list_display = ["code", "name", "area", "length_m", "belt_width_mm", "speed_mps", "capacity_tph", "section_count"]
    list_select_related = ["area"]
    list_filter = ["area"]
    search_fields = ["code", "name", "asset_number"]
    readonly_fields = ["add_section"]
    inlines = [SectionInline, ConveyorSensorInline, TransferInline]
    fieldsets = [
        (None, {"fields": ["code", "name", "asset_number", "area"]}),
        (
            "Belt",
            {"fields": ["length_m", "loop_length_m", "belt_width_mm", "belt_mass_kg_m", "speed_mps", "reversible"]},
        ),
        ("Splices", {"fields": [("repair_station_m", "repair_strand")]}),
        ("Material", {"fields": ["capacity_tph", "bulk_density_t_m3", "surcharge_deg"]}),
        (
            "Speed advice and energy (optional)",
            {
                "fields": [
                    "min_speed_mps",
                    "ramp_mps2",
                    "lift_m",
                    "idler_mass_kg_m",
                    "friction_factor",
                    "drive_efficiency",
                ],
                "classes": ["collapse"],
            },
        ),
        (None, {"fields": ["add_section"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Conveyor]:
        in_use = Count("sections", filter=Q(sections__retired_at=None))
        return Conveyor.objects.annotate(section_count=in_use).order_by("code")

    @admin.display(description="sections", ordering="section_count")
    def section_count(self, conveyor: Any) -> int:
        return conveyor.section_count

    @admin.display(description="sections")
    def add_section(self, conveyor: Conveyor) -> str:
        if not conveyor.pk:
            return "Save the conveyor, then add the sections to watch."
        url = reverse("admin:plant_section_add", query={"conveyor": conveyor.pk})
        return format_html('<a class="addlink" href="{}">Add a section</a>', url)

    def response_add(self, request: HttpRequest, obj: Conveyor, post_url_continue: str | None = None) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        messages.info(request, format_html("Next: {}", self.add_section(obj)))
        return response


class FrameSettingInline(admin.TabularInline[FrameSetting, Section]):
    model = FrameSetting
    form = forms.FrameSettingForm
    formset = forms.FrameSettingFormSet
    # A mistaken row is corrected, so that the record keeps it.
    can_delete = False
    fields = ["elevation_deg", "trough_deg", "tilt_deg", "set_at", "set_by", "note"]
    readonly_fields = ["set_by"]
    verbose_name_plural = "the frame's angles (elevation 0 if it is level; the last row is the present setting)"
    extra = 0

    def get_min_num(self, request: HttpRequest, obj: Section | None = None, **kwargs: Any) -> int:
        return 1


class RangeInline(admin.TabularInline[Range, Section]):
    model = Range
    revertible = True
    form = forms.PlantForm
    verbose_name_plural = "own table of ranges (settings left out are computed)"
    classes = ["collapse"]
    extra = 0


class SectionSensorInline(SensorInline):
    owners = ("section",)
    fields = ["code", "kind", "side", "unit", "name", "period_s"]
    verbose_name_plural = "deviation sensor (made for you if left out) and drift switches (Delete retires one)"


@admin.register(Section)
class SectionAdmin(RetiringAdmin):
    form = forms.SectionForm
    list_display = ["code", "name", "conveyor", "position_m", "strand", "turns", "radius_m", "sensor"]
    list_select_related = ["conveyor"]
    list_filter = ["strand", "turns"]
    ordering = ["conveyor", "position_m"]
    search_fields = ["code", "name", "asset_number", "conveyor__code"]
    autocomplete_fields = ["conveyor"]
    readonly_fields = ["correctable_ranges"]
    inlines = [FrameSettingInline, SectionSensorInline, RangeInline]
    fieldsets = [
        (None, {"fields": ["conveyor", "code", "name", "asset_number", "position_m", "strand", "at_pulley"]}),
        ("Job cards", {"fields": ["idler_spacing_m"]}),
        ("Curve", {"fields": ["turns", "radius_m", "tension_kn", ("curve_start_m", "curve_end_m")]}),
        ("Idlers (needed on a curve)", {"fields": ["centre_roll_mm", "wing_roll_mm", "idler_diameter_mm", "friction"]}),
        ("Advice on a curve", {"fields": ["elevations_deg", "troughs_deg", "frame_width_mm", "correctable_ranges"]}),
        ("Warnings", {"fields": ["limit_left_mm", "limit_right_mm", "horizon_s"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Section]:
        return super().get_queryset(request).prefetch_related("sensors")

    def correctable_ranges(self, row: Section) -> str:
        found = current_plant().plant.section_by_code.get(row.code)
        if found is None or not found[1].is_curve:
            return "Shown for a curve, once it is saved."
        context = {"rows": range_rows(*found), "present": found[1].frame, "levels": levels(*found)}
        return render_to_string("admin/plant/ranges.html", context)

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if form.instance.retired_at is None:
            give_sensor(form.instance)

    def response_add(self, request: HttpRequest, obj: Section, post_url_continue: str | None = None) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        words = 'Its sensor is {}. Now <a href="{}">give it readings</a>.'
        messages.info(
            request, format_html(words, Sensor.objects.get(section=obj, kind="deviation"), reverse("admin:index"))
        )
        return response


class LevelSensorInline(SensorInline):
    owners = ("bin",)
    fields = ["code", "kind", "unit", "name", "period_s"]
    verbose_name_plural = "level sensor (optional; Delete retires it, and keeps its readings)"


class DrawInline(TransferInline):
    fk_name = "source_bin"
    fields = [("target", "draw_tph", "lands_at_m"), ("gate", "gate_state"), "capacity_tph"]
    verbose_name_plural = "conveyors that draw from it"


@admin.register(Bin)
class BinAdmin(RetiringAdmin):
    form = forms.PlantForm
    list_display = ["code", "name", "capacity_t"]
    search_fields = ["code", "name", "asset_number"]
    fields = ["code", "name", "asset_number", "capacity_t", "warn_empty"]
    inlines = [LevelSensorInline, DrawInline]


@admin.register(Sensor)
class SensorAdmin(RetiringAdmin):
    form = forms.SensorForm
    list_display = ["code", "name", "kind", "section", "conveyor", "bin", "unit", "period_s"]
    list_select_related = ["section", "conveyor", "bin"]
    list_filter = ["kind"]
    search_fields = ["code", "name"]
    autocomplete_fields = ["section", "conveyor", "bin"]


@admin.register(Transfer)
class TransferAdmin(HistoryAdmin):
    """An overview. Transfers are edited on the page of their source, where all of its shares are checked together."""

    list_display = ["origin", "end", "destination", "share", "gate", "gate_state", "needs_running", "capacity_tph"]
    list_select_related = ["source", "source_bin", "target", "target_bin", "gate"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[Transfer]:
        return Transfer.objects.filter(LEAVES_ONE_IN_USE)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        transfer = self.get_object(request, object_id)
        if transfer is None:
            return redirect("admin:plant_transfer_changelist")
        if transfer.source_bin_id:
            return redirect("admin:plant_bin_change", transfer.source_bin_id)
        return redirect("admin:plant_conveyor_change", transfer.source_id)
