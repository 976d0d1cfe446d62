"""Names that contain digits but are not figures: S&P 500, the 20-day, ATR(14), 8-K, Q3."""

_AVERAGE = r"(?:[sed]?mas?|moving averages?)\b"
_INDICATOR = r"(?:atr|rsi|adx|[se]?ma)"
_LENGTH = r"(?:5|8|9|10|14|20|21|50|100|200)"
# What comes before the last length in "20-, 50- and 200-day" or "20/50/200 SMAs".
_LENGTHS = rf"(?:(?:{_LENGTH}(?:-,?|/|-/)|[25]0,|[25]0(?= and| or)) ?(?:and |or )?){{0,3}}"
_COUNTED = (
    r"(?:seats|analysts|targets|averages|mas|smas|reasons|things|factors|risks|concerns|sides"
    r"|legs|catalysts|events|signals|levels)\b"
)
# After these, "45-day" says how long something lasts, and is no indicator's length.
_TIMED = (
    r"(?:old|away|wait|countdown|(?:option|(?:put |call |debit )?spread|put|call|contract|expiry"
    r"|expiration|structure|window|runway|(?:losing |winning )?streak|slide|rally)s?\b)"
)

# Matched against text that has been through `normalize_text`.
NAME = "|".join(
    (
        r"\b(?:s&p|sp|nasdaq|russell|dow|ftse|nikkei|dax|stoxx|cac|asx|fortune)"
        r"[ -]?(?:30|40|50|100|200|225|400|500|600|1000|2000|3000)\b(?![.,]\d|%)",
        rf"{_LENGTHS}\d{{1,3}}-(?:day|week|month|year|hour|minute|min|period|bar|session)\b"
        rf"(?!s|[ -]{_TIMED})",
        rf"{_LENGTHS}{_LENGTH}[ -]?(?:days? |d )?(?:simple )?(?:{_AVERAGE}|averages?\b)",
        rf"{_LENGTHS}(?:20|50|100|200)(?:d| day)\b",
        r"\bthe (?:20|50|200)(?: and (?:the )?(?:50|200))?(?=[,.;]?(?: |$))(?=\W{2}|\W?$| and| at)",
        rf"\b{_INDICATOR}(?: ?\({_LENGTH}\)|-{_LENGTH}\b|(?<=ma) (?:20|50|200)\b)(?![.,]\d)",
        r"(?:0 ?dte|1[dw]|24/7|50/50|401\(?k\)?|(?:8|10|6|20)-[kqf]s?|10q|13[dfg]|[12]h\d\d)\b",
        r"\b(?:forms? (?:[345]s|144)|def 14a|(?:rule )?10b5-1|item \d[a-c]|(?:8|10)k(?= filing))\b",
        r"\b(?:[1-4]q(?:'?\d\d)?|q[1-4] ?'\d\d|52[ -]?(?:week|wk|w)(?= (?:high|low|range)))\b",
        r"\b(?:form|item|rule|section|level|tier|phase|covid|wave)[ -]\d{1,2}\b(?![.,]\d|%)"
        r"(?<!level \d\d)",
        r"\b(?:item \d\.\d\d|s-[134])\b",
        r"\b(?:target|tp|revision|leg) #?[1-4]\b(?![.,]\d| ?(?:%|x|atr|point|dollar|r\b|:\d))",
        r"(?:one|1) atr(?= is | of \$?\d)|100%(?= of (?:the|your) (?:debit|premium))",
        r"(?:(?<=\d)/|\bout of )100\b(?![.,]\d)",
        r"(?:1/[234]|2/3|3/4)(?=[ -](?:size|position|of\b))",
        rf"(?:[2-5]|[1-4] of (?:the )?[2-4]) (?:key |major |moving ){{0,2}}{_COUNTED}",
        r"(?:1st|2nd|3rd|4th)(?= (?:target|leg|quarter|time|test|attempt))",
        r"^\d\. |^\d\)|\(\d\)(?!%| [mb]illion)|(?<= )\d\)(?= [a-z])(?<=[:;.,] \d\))|#\d\b",
        # A word with digits in it, unless they go on like a price: "SPY612.40", "P580".
        r"\b(?!(?:usd|x|pe|eps|(?<=p/)e)\d)[a-z][a-z_]{0,23}+"
        r"(?:(?=(?:100|200|225|500|2000)\b)|(?!\d{3,}\b))"
        r"\d\w{0,23}+(?![.,]\d|%)",
    )
)
