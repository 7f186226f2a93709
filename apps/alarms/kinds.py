"""The kinds of alarm, as people choose among them."""

KINDS = {
    "deviation": "Belt deviation",
    "no_data": "Silent sensor",
    "overload": "Overload ahead",
    "stopped_conveyor": "Feed onto a stopped conveyor",
    "inspection": "Robot inspection",
    "delivery": "Messages not getting through",
}
