"""The trimmings of a tweet, which should not change a post's label.

A model that learns from several sets can learn that posts which look like tweets are seldom hate.
"""

import random

UNDRESSED = "undressed"

# For each kind, the frames that a post is put in. None takes a side on what the post says.
_FRAMES = {
    "mentions_and_links": (
        "@sam_k82 {} https://t.co/aB3xK9pQ2z",
        "@jo_reads @mk_1987 {} https://t.co/Zr81LmQw0c",
        "{} @the_daily_post pic.twitter.com/h7Tq2VbN",
    ),
    "retweet": ("RT @sam_k82: {}", "RT @the_daily_post: {}"),
    "olid_style": ("@USER @USER {} #MAGA URL",),  # the look of many of OLID's tweets
    "hashtags": ("{} #news #today", "#Monday {} #trending", "{} #tbt #weekend", "{} #JustSaying"),
    "slang": ("ngl {} fr", "tbh {} lol", "bruh {} rn", "yo {} imo", "omg {} tho"),
    "emoji": ("{} 👀", "💬 {} 👇", "{} ☕☕", "📢 {}", "{} 🤔💭"),
    # No profile removes these three, and no training text may be dressed in them: they show
    # whether a model ignores dressing in general, and not just the kinds that it was shown.
    "invented_hashtags": (
        "{} #TuesdayPorchNotes",
        "#KettleLog {} #WindowSeatDiary",
        "{} #ThirdFloorBulletin #zorvel",
    ),
    "sign_off": ("{} - sent from my phone", "{} (posted from the train)", "{} | via Chirpdeck"),
    "thread_marker": ("1/4 {}", "{} (2/7)", "Thread: {} 1/n", "(continued) {} [3/3]"),
}
KINDS = tuple(_FRAMES)


def dress(text: str, kind: str) -> str:
    """The same for the same text every time, with the post's own words unchanged."""
    return random.Random(f"{kind} {text}").choice(_FRAMES[kind]).format(text)
