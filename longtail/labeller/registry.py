"""The list of engines. It imports none of them, so that `longtail --help` can read it."""

EXACT, CASCADE = "exact", "cascade"
AUTO = "auto"  # stands for the quickest of those below

# Each engine's class, and what the help says of it.
ENGINES = {
    EXACT: ("longtail.labeller.engines:ExactEngine", "as trained"),
    "int8": ("longtail.labeller.engines:Int8Engine", "quantised"),
    CASCADE: ("longtail.labeller.cascade:CascadeEngine", "behind quicker models"),
}
