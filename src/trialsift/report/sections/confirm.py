"""The wording of a second trial's verdict on an earlier result's subgroups."""

STATUSES = {
    "confirmed": (
        "Confirmed",
        "The effect differs from that in the rest in the same direction as before, and the "
        "earlier benefit or harm is shown again.",
    ),
    "difference_only": (
        "Difference confirmed",
        "The effect differs from that in the rest in the same direction as before, but the "
        "earlier benefit or harm in the subgroup itself is not shown.",
    ),
    "reversed": ("Contradicted", "The effect differs from that in the rest, the other way round."),
    "not_confirmed": (
        "Not confirmed",
        "The effect is not shown to differ from that in the rest. The interval of the contrast "
        "says how large a difference remains possible.",
    ),
    "untested": (
        "Could not be tested",
        "An arm has too few patients or events inside the subgroup or outside it.",
    ),
}
