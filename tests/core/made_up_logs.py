"""What the made-up files are written with. All hold the series A, and some B too."""

from datetime import datetime, timedelta

from tests.cases import ar_series

COUNT = 60
A = (20 + 10 * ar_series(0, COUNT)).round(2)
B = (5 + 3 * ar_series(1, COUNT)).round(2)
START = datetime(2021, 3, 1)


def rows(form, seconds=1.0, start=START, order=range(COUNT)):
    """`form` may use a, b, the count k (n from 1), the elapsed seconds t, and the moment m."""

    def row(k):
        m = start + timedelta(seconds=k * seconds)
        more = {"unix": (m - datetime(1970, 1, 1)).total_seconds(), "doy": m.timetuple().tm_yday}
        return form.format(a=A[k], b=B[k], k=k, n=k + 1, t=k * seconds, m=m, **more)

    return "".join(f"{row(k)}\n" for k in order)


def monthly(form):
    cells = ({"y": 1990 + k // 12, "m": k % 12 + 1, "a": A[k], "b": B[k]} for k in range(COUNT))
    return "".join(form.format(d=c["y"] + (c["m"] - 0.5) / 12, **c) + "\n" for c in cells)


def by_year(gap, end=""):
    years = enumerate(A.reshape(-1, 12), 1990)
    return "".join(f"{year}{gap}{gap.join(map(str, row))}{end}\n" for year, row in years)


def across(cells):
    return ",".join(map(str, cells))


def commas(text):
    return text.replace(".", ",")


HOUR, DAY = 3600, 86_400
MONTHS = "Jan,Feb,Mar,Apr,May,Jun,Jul,Aug,Sep,Oct,Nov,Dec"
PROSE = "".join(f"Note {k}: see page {k + 3}, and cite the source, please.\n" for k in range(400))
