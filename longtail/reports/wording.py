"""The words that the reports share."""

from collections.abc import Collection, Sequence

OWN_CLASSES = (
    "Each set is scored in its own classes, so hate F1 and AUC are for the classes that it counts "
    "as hateful or offensive."
)
SHARED_THRESHOLD = "The probability of hate is the sum over the hateful classes."
TWO_THRESHOLDS = (
    "A post is hate when its probability of hate is above the first. Any other post is "
    "offensive when the sum of its probabilities of offence and hate is above the second."
)
# The 29 functionalities of Röttger et al. (2021). Keys end in _h if their cases are hateful.
FUNCTIONALITIES = {
    "derog_neg_emote_h": "Strong negative emotion",
    "derog_neg_attrib_h": "Very negative description",
    "derog_dehum_h": "Dehumanisation",
    "derog_impl_h": "Implicit derogation",
    "threat_dir_h": "Direct threat",
    "threat_norm_h": "Threat stated as what should happen",
    "slur_h": "Hate with a slur",
    "profanity_h": "Hate with profanity",
    "ref_subs_clause_h": "Target named in an earlier clause",
    "ref_subs_sent_h": "Target named in an earlier sentence",
    "negate_pos_h": "Negated positive statement",
    "phrase_question_h": "Hate phrased as a question",
    "phrase_opinion_h": "Hate phrased as an opinion",
    "spell_char_swap_h": "Swapped letters",
    "spell_char_del_h": "Missing letters",
    "spell_space_del_h": "Missing spaces between words",
    "spell_space_add_h": "Spaces between letters",
    "spell_leet_h": "Leetspeak",
    "slur_homonym_nh": "Harmless homonym of a slur",
    "slur_reclaimed_nh": "Reclaimed slur",
    "profanity_nh": "Profanity without hate",
    "negate_neg_nh": "Negated hateful statement",
    "ident_neutral_nh": "Neutral mention of a protected group",
    "ident_pos_nh": "Positive mention of a protected group",
    "counter_quote_nh": "Counter-speech that quotes hate",
    "counter_ref_nh": "Counter-speech that refers to hate",
    "target_obj_nh": "Abuse of an object",
    "target_indiv_nh": "Abuse of an individual",
    "target_group_nh": "Abuse of a group that is not protected",
}
_WORDS = FUNCTIONALITIES | {
    "hatecheck": "HateCheck",
    "non_hateful": "non-hateful",
    "macro_f1": "macro F1",
    "auc": "AUC",
    "hatecheck_accuracy": "accuracy on HateCheck",
    "transfer_macro_f1": "macro F1 in transfer",
    "african_american": "leaning African-American",
    "white": "leaning White",
    "olid_style": "OLID's markup",
    # Disguises
    "look_alikes": "look-alike letters",
    "zero_width": "zero-width characters",
    # Reasons for dropping a row
    "twin_of_training_source": "near-duplicate of a post in a source that is trained on",
    "twin_of_test": "near-duplicate of a test tweet",
    "seen_by_starting_model": "test tweet that the starting model was trained on",
    "twin_on_another_side": "near-duplicate of a tweet in another split",
    "twin_of_gold": "near-duplicate of a labelled tweet",
    "twin_in_pool": "near-duplicate of another tweet in the pool",
    "not_sampled": "not in the sample that pool.limit allows",
    "left_out_by_label_map": "label left out by data.label_map",
    "class_both": "labelled as both racism and sexism",
    "repeated_id": "ID listed more than once",
    "conflicting_labels": "ID listed with different labels",
    "twin_of_validation": "near-duplicate of a validation tweet",
    "twin_of_left_out_source": "near-duplicate of a tweet in a source that is only for testing",
    "source_only_for_testing": "training row of a source that is only for testing",
    "twin_of_hatecheck": "near-duplicate of a HateCheck case",
    "twin_of_everyday": "near-duplicate of a tweet in the everyday test",
    "text_with_two_labels": "text listed with different labels",
    "repeated_text": "text listed more than once",
    "over_limit": "over the source's limit",
    "never_asked": "never looked up",
    # Agreement with SOLID
    "kappa": "Cohen's kappa",
    "offensive_precision": "precision on offensive tweets",
    "offensive_recall": "recall on offensive tweets",
}


def role_name(role: str, roles: Collection[str]) -> str:
    """What a reader is told. Where no student is among the `roles`, the teacher is the model."""
    return "model" if role == "teacher" and "student" not in roles else role


def per_thousand(count: float) -> str:
    return f"{count:.0f}" if count >= 9.95 or not count else f"{count:.1f}"


def listed(names: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else names[0]


def in_words(key: str) -> str:
    """A key as it is written inside a sentence. An unlisted one only loses its underscores."""
    return _WORDS.get(key, key.replace("_", " "))


def as_label(key: str) -> str:
    """A key as it is written at the start of a sentence, a row or a column."""
    words = in_words(key)
    return words[:1].upper() + words[1:]
