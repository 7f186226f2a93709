"""What the flow endpoints take and give, for validation and for the API's schema."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.common.api import number_or_null
from apps.flow.engine.perceptrons.model import ACTIVATIONS
from apps.flow.engine.perceptrons.plan import MAX_STRUCTURES
from apps.flow.engine.projection import MAX_HORIZON_S, MIN_HORIZON_S
from apps.flow.models import Training
from apps.jobs.api import JobSerializer

MAX_CHANGES = 50


def _series(help_text: str = "") -> serializers.ListField:
    return serializers.ListField(child=number_or_null(), help_text=help_text or None)


class FlowPeakSerializer(serializers.Serializer[Any]):
    peak_tph = number_or_null(about="The highest flow in the look-ahead. Null, like every figure, where it is unknown.")
    peak_in_s = number_or_null()
    capacity_tph = number_or_null(about="At the belt's present speed.")
    overload_in_s = number_or_null(about="Null if no overload is foreseen.")


class FlowTransferSerializer(serializers.Serializer[Any]):
    to = serializers.CharField(help_text="A conveyor or a bin.")
    share = serializers.FloatField()
    capacity_tph = number_or_null()
    end = serializers.ChoiceField(["head", "tail"])
    lands_at_m = serializers.FloatField()
    draw_tph = number_or_null()
    when = serializers.JSONField(allow_null=True, help_text="As in the plant file.")
    open = serializers.BooleanField(allow_null=True)
    flow_tph = number_or_null()


class FlowSpeedAdviceSerializer(serializers.Serializer[Any]):
    speed_mps = serializers.FloatField(help_text="The lowest speed that carries what is coming.")
    carries_tph = serializers.FloatField(help_text="The most that may be loaded at that speed.")
    power_kw = number_or_null(about="At the present speed.")
    saving_kw = number_or_null(about="Negative where the belt must run faster than it does.")
    measured = serializers.BooleanField(help_text="False if the power is an estimate.")
    limited_by = serializers.ChoiceField(["flow", "reserve", "curve", "lowest_speed"])
    curve = serializers.CharField(allow_null=True, help_text="The curve that limits the load, if one does.")
    friction_factor = serializers.FloatField()


class FlowLevelSerializer(serializers.Serializer[Any]):
    level_t = number_or_null()
    least_t = number_or_null(about="What it holds at least, which is known even where the level is not.")
    inflow_tph = number_or_null()
    outflow_tph = number_or_null()
    highest_t = number_or_null(about="In the look-ahead.")
    full_in_s = number_or_null(about="Null if it is not foreseen.")
    empty_in_s = number_or_null()


class FlowBinSerializer(FlowLevelSerializer):
    code = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    capacity_t = serializers.FloatField()
    sensor = serializers.CharField(allow_null=True, help_text="Its level sensor.")
    transfers = FlowTransferSerializer(many=True)


class FlowBeltSerializer(FlowPeakSerializer):
    code = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    state = serializers.ChoiceField(["running", "stopped", "unknown"])
    speed_mps = number_or_null(about="Negative while it carries toward the tail.")
    feed_tph = number_or_null()
    inflow_tph = number_or_null()
    outflow_tph = number_or_null()
    carried_t = number_or_null()
    transit_s = number_or_null(about="From tail to head at the present speed.")
    load_kg_m = _series("Over equal stretches from the tail to the head.")
    length_m = serializers.FloatField()
    rated_mps = serializers.FloatField()
    rated_tph = serializers.FloatField()
    full_load_kg_m = serializers.FloatField()
    reversible = serializers.BooleanField()
    variable_speed = serializers.BooleanField()
    speed_advice = FlowSpeedAdviceSerializer(allow_null=True)
    tripper_m = number_or_null()
    is_feeder = serializers.BooleanField()
    sensors = serializers.DictField(child=serializers.CharField(allow_null=True), help_text="Sensor codes by kind.")
    missing = serializers.ListField(
        child=serializers.CharField(), help_text="The kinds of sensor that it needs and has no reading of."
    )
    curves = serializers.ListField(child=serializers.DictField())
    feeds = serializers.ListField(child=serializers.DictField())
    scales = serializers.ListField(child=serializers.DictField())
    transfers = FlowTransferSerializer(many=True)


class FlowHazardSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    subject = serializers.CharField()
    conveyor = serializers.CharField(allow_blank=True)
    severity = serializers.ChoiceField(["warning", "critical"])
    message = serializers.CharField()
    advice = serializers.CharField()
    details = serializers.DictField()


class FlowNetworkSerializer(serializers.Serializer[Any]):
    time = serializers.DateTimeField(allow_null=True)
    current = serializers.BooleanField(
        help_text="False while the state is out of date; every conveyor is then unknown."
    )
    conveyors = FlowBeltSerializer(many=True)
    bins = FlowBinSerializer(many=True)
    hazards = FlowHazardSerializer(many=True)
    not_modelled = serializers.ListField(
        child=serializers.CharField(), help_text="Conveyors with no speed or feed sensor and no transfer."
    )


class FlowSeriesSerializer(serializers.Serializer[Any]):
    in_s = serializers.ListField(child=serializers.IntegerField(), help_text="Seconds from `time`.")
    inflow_tph = _series()
    outflow_tph = _series()


class FlowAheadSerializer(FlowSeriesSerializer):
    certain_inflow_tph = _series("The part that is on the belts already. The rest assumes that the feeds are held.")
    certain_outflow_tph = _series()


class FlowScaleSerializer(serializers.Serializer[Any]):
    sensor = serializers.CharField()
    position_m = serializers.FloatField()
    outflow_tph = _series("What the belt scale read.")
    model_tph = _series("What the model brought to the scale, before the scale corrected it.")
    compared_s = serializers.IntegerField()
    model_t = number_or_null()
    scale_t = number_or_null()
    difference_percent = number_or_null(about="Positive where the model gives more than the scale.")
    rmse_tph = number_or_null()


class FlowPastSerializer(FlowSeriesSerializer):
    scale = FlowScaleSerializer(allow_null=True, help_text="The last of `scales`.")
    scales = FlowScaleSerializer(many=True)


class FlowConveyorSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    time = serializers.DateTimeField()
    past = FlowPastSerializer()
    ahead = FlowAheadSerializer()


class FlowWhatIfQuerySerializer(serializers.Serializer[Any]):
    change = serializers.ListField(
        child=serializers.CharField(max_length=120),
        min_length=1,
        max_length=MAX_CHANGES,
        help_text="SENSOR=VALUE, for a speed, a feed, a gate, a tripper or a level, in m/s, t/h, m or t. Repeatable.",
    )
    horizon = serializers.IntegerField(
        min_value=MIN_HORIZON_S, max_value=MAX_HORIZON_S, default=None, help_text="In seconds."
    )
    conveyor = serializers.CharField(max_length=64, default="", help_text="Whose series to give.")


class FlowPlaceSerializer(serializers.Serializer[Any]):
    place = serializers.CharField()
    kind = serializers.ChoiceField(["conveyor", "transfer", "section"])
    conveyor = serializers.CharField()
    before = FlowPeakSerializer()
    after = FlowPeakSerializer()


class FlowLevelChangeSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    before = FlowLevelSerializer()
    after = FlowLevelSerializer()


class FlowSpeedChangeSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    before = FlowSpeedAdviceSerializer(allow_null=True)
    after = FlowSpeedAdviceSerializer(allow_null=True)


class FlowWhatIfSerializer(serializers.Serializer[Any]):
    time = serializers.DateTimeField()
    horizon_s = serializers.IntegerField()
    places = FlowPlaceSerializer(many=True)
    bins = FlowLevelChangeSerializer(many=True)
    speeds = FlowSpeedChangeSerializer(many=True)
    hazards = FlowHazardSerializer(many=True, help_text="Stops, blocked routes and bins, with the change made.")
    conveyor = serializers.CharField()
    before = FlowAheadSerializer()
    after = FlowAheadSerializer()


class FlowTrainingPlanSerializer(serializers.Serializer[Any]):
    conveyor = serializers.CharField(
        max_length=64, required=False, allow_blank=True, help_text="Predict only this one."
    )
    structures = serializers.ListField(
        child=serializers.CharField(max_length=40), max_length=MAX_STRUCTURES, required=False
    )
    activations = serializers.ListField(child=serializers.ChoiceField(ACTIVATIONS), required=False)
    lagged = serializers.BooleanField(required=False)
    repeating = serializers.BooleanField(required=False)
    seed = serializers.IntegerField(required=False)
    effort = serializers.FloatField(required=False, help_text="Scales the number of training steps: 0.01 to 10.")


class FlowScoresSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    structure = serializers.CharField()
    activation = serializers.ChoiceField(ACTIVATIONS)
    mse = serializers.FloatField(help_text="On held-out rows, summed over the outputs, in (1,000 t/h)².")
    mean_mse = serializers.FloatField(help_text="The same for always guessing the mean.")
    rmse_tph = serializers.FloatField()
    peak_error_tph = serializers.FloatField()
    training_s = serializers.FloatField()


class FlowOutflowSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    exact_tph = _series()
    predicted_tph = _series()


class FlowPredictionSerializer(FlowScoresSerializer):
    time_s = _series()
    outflows = FlowOutflowSerializer(many=True)


class FlowTrainingSerializer(serializers.ModelSerializer[Training]):
    job = JobSerializer(allow_null=True)
    perceptrons = serializers.SerializerMethodField()

    class Meta:
        model = Training
        fields = ["id", "created_at", "options", "outlets", "job", "perceptrons"]

    @extend_schema_field(FlowScoresSerializer(many=True))
    def get_perceptrons(self, training: Training) -> list[dict[str, Any]]:
        return [{"id": each.pk, **each.scores} for each in training.perceptrons.all()]
