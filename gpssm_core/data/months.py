"""The months by name, in the languages of Europe."""

import re
from functools import lru_cache

_NAMES = """
january february march april may june july august september october november december
januar februar märz april mai juni juli august september oktober november dezember
jänner feber mrz april maj juni juli augusti september oktober november desember
januari februari maart april mei juni juli augustus september oktober november december
janvier février mars avril mai juin juillet août septembre octobre novembre décembre
janvier fevrier marts avril mai juin juillet aout septembre octobre novembre decembre
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre
janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro
styczeń luty marzec kwiecień maj czerwiec lipiec sierpień wrzesień październik listopad grudzień
stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
января февраля марта апреля мая июня июля августа сентября октября ноября декабря
"""
# Each name may be cut short after its third letter. Only the French 'jui' is then in doubt.
MONTHS = {
    name[:length]: k % 12 + 1
    for k, name in enumerate(_NAMES.split())
    for length in range(3, len(name) + 1)
    if name[:length] != "jui"
} | {"mrt": 3}
WORD = re.compile(r"[^\W\d_]+")
_INITIALS = "djfmamjjasondj"


@lru_cache(maxsize=1024)
def month_number(text: str) -> int:
    """For a month's name or number, M01, or the initials around it, as in DJF. Otherwise 0."""
    text = text.casefold()
    if numbered := re.fullmatch(r"m?0?([1-9]|1[012])", text):
        return int(numbered[1])
    word = "".join(WORD.findall(text)[:1])
    return MONTHS.get(word, _INITIALS.find(word) + 1 if len(word) == 3 else 0)
