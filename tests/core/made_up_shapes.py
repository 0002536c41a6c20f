"""Made-up files with odd names, labelled values, or time across the columns.

By kind of file: its text, the labels of its states, and its step.
"""

from tests.core.made_up_logs import DAY, MONTHS, A, B, across, by_year, rows

SHAPES = {
    "years by months, with seasons": (
        f"Global Means\nYear,{MONTHS},J-D,DJF\n" + by_year(",", ",1.5,***"),
        ["value"],
        "1 month",
    ),
    "years by months, the last one empty": (
        " 1990 1995\n" + by_year("  ") + "1995" + " -99.90" * 12 + "\n  -99.9\n Index, 5N-5S\n",
        ["value"],
        "1 month",
    ),
    "years by months, twice": (
        "".join(f" {title}\nYEAR {MONTHS.replace(',', ' ')}\n{by_year(' ')}\n" for title in "AB"),
        ["value"],
        "1 month",
    ),
    "time series database": (
        "#group,false,false,false,true\n#datatype,string,long,dateTime:RFC3339,double\n"
        "#default,_result,,,\n,result,table,_time,_value,_field\n"
        + rows(",,0,{m:%Y-%m-%dT%TZ},{a},temp", 10)
        + rows(",,1,{m:%Y-%m-%dT%TZ},{b},hum", 10),
        ["temp", "hum"],
        "10 seconds",
    ),
    "years with no heading of their own": (
        f"Mean temperature\n\n     {MONTHS.replace(',', '  ')}  YEAR\n" + by_year("  ", "  9.1"),
        ["value"],
        "1 month",
    ),
    "a label or a unit in every cell": (
        "time,power,hum\n" + rows("{m},{a} W,rh={b}"),
        ["power (W)", "hum"],
        "1 second",
    ),
    "labels and no names": (
        rows("{m:%H:%M:%S} Temp: {a} C, hum={b}"),
        ["Temp (C)", "hum"],
        "1 second",
    ),
    "channels for names": ("1,2\n" + rows("{a},{b}"), ["1", "2"], None),
    "wavelengths for names": ("400.5,450.5\n" + rows("{a},{b}"), ["400.5", "450.5"], None),
    "depths for names": (",0.5,1.5\n" + rows("{m},{a},{b}"), ["0.5", "1.5"], "1 second"),
    "a count above the values": ("600\n" + rows("{a}"), ["600"], None),
    "no name for the last column": ("t,x\n" + rows("{n},{a},{b}"), ["x", "column 3"], "1"),
    "no name for the row numbers": ("x,y\n" + rows("{n},{a},{b}"), ["x", "y"], "1"),
    "no names for two columns": ("t;x\n" + rows("{k};{a};{b};7"), ["x", "column 3"], "1"),
    "years across": (
        f"Land,{across(range(1960, 2020))}\nEast,{across(A)}\nWest,{across(B)}\n",
        ["East", "West"],
        "1 year",
    ),
    "dates across": (
        f"Land,{across(rows('{m:%m/%d/%y}', DAY).split())}\nEast,{across(A)}\n",
        ["East"],
        "1 day",
    ),
    "years for names over a long table": (
        "2019,2020,2021,2022\n" + rows("{a},{b},7,8"),
        ["2019", "2020"],
        None,
    ),
    "wavelengths under a title": (
        "Lamp,,\n400,500,600\n" + rows("{a},{b},7"),
        ["400", "500"],
        None,
    ),
    "a row of times": (f"t,{across(range(0, 120, 2))}\nx,{across(A)}\n", ["x"], "2"),
    "two long rows": (f"{across(A)}\n{across(B)}\n", ["row 1", "row 2"], "1"),
    "months down and years across": (
        f"Month,{across(range(1990, 1995))}\n"
        + "".join(f"{name},{across(A[k::12])}\n" for k, name in enumerate(MONTHS.split(","))),
        ["value"],
        "1 month",
    ),
    "a year that starts in October": (
        f"Year,{MONTHS[36:]},{MONTHS[:35]}\n" + by_year(","),
        ["value"],
        "1 month",
    ),
    "quarters across": (
        "Year,Q1,Q2,Q3,Q4\n"
        + "".join(f"{year},{across(row)}\n" for year, row in enumerate(A.reshape(-1, 4), 1990)),
        ["value"],
        "3 months",
    ),
    "days across": (
        f"Year,Month,{across(f'D{day}' for day in range(1, 32))}\n"
        f"2020,1,{across(A[:31])}\n2020,2,{across(A[31:])},,\n",
        ["value"],
        "1 day",
    ),
    "times of day across": (
        "Date,00:00,06:00,12:00,18:00\n"
        + "".join(f"2021-03-{d:02},{across(row)}\n" for d, row in enumerate(A.reshape(-1, 4), 1)),
        ["value"],
        "6 hours",
    ),
    "labels after an arrow": (
        rows("{m:%T}.123 -> Temp:{a},Air hum:{b}"),
        ["Temp", "Air hum"],
        "1 second",
    ),
    "a label on each line": (
        "Starting\n" + rows("Temperature: {a}°C\nHumidity: {b}%"),
        ["Temperature (°C)", "Humidity (%)"],
        None,
    ),
    "an object on each line": (
        rows('{{"t": "{m}", "x": {a}, "id": "pump", "y": {b}}}'),
        ["x", "y"],
        "1 second",
    ),
    "sensors in turn, with no names": (rows("{m},u,{a}\n{m},v,{b}"), ["u", "v"], "1 second"),
    "text with separators in a label": (
        "t,x,note\n" + rows("{k},{a},pump on; valve 2|3"),
        ["x"],
        "1",
    ),
}
