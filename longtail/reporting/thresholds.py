"""How the report and the model card explain thresholds where there are more than two classes."""

SHARED_THRESHOLD = "The probability of hate is the sum over the hateful classes."
TWO_THRESHOLDS = (
    "A post is `hate` when its probability of hate is above the first. Any other post is "
    "`offensive` when the sum of its probabilities of offence and hate is above the second."
)
