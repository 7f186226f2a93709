"""The kinds of alarm, as people choose among them."""

DEVIATION = "deviation"
NO_DATA = "no_data"
DELIVERY = "delivery"

KINDS = {
    DEVIATION: "Belt deviation",
    NO_DATA: "Silent sensor",
    "overload": "Overload ahead",
    "stopped_under_running": "Feed onto a stopped conveyor",
    "inspection": "Robot inspection",
    DELIVERY: "Messages not getting through",
}
