"""How the report and the model card explain thresholds where there are more than two classes."""

SHARED_THRESHOLD = (
    "With more than two classes, the threshold applies to h / (h + n). Here h is the highest "
    "probability of a hateful class, and n is the highest of any other class."
)
TWO_THRESHOLDS = (
    "They apply to h / (h + n) and o / (o + n), where h, o and n are the probabilities of hate, "
    "offensive and neither. A post that passes one threshold gets that class. If it passes both, "
    "it gets the class whose odds are further above its threshold's."
)
