"""Made-up files that spell their time in many ways.

By kind of file: its text, the labels of its states, and its step.
"""

from datetime import datetime

from tests.core.made_up_logs import (
    COUNT,
    DAY,
    HOUR,
    A,
    monthly,
    rows,
)

TIMES = {
    "logger with events and a twelve-hour clock": (
        '"Plot Title: Creek"\n"#","Date Time, GMT-07:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)",'
        '"Stopped (LGR S/N: 1)"\n'
        + rows("{n},{m:%m/%d/%y %I:%M:%S %p},{a},", HOUR)
        + "61,03/03/21 11:20:07 AM,,Logged\n",
        ["Temp, °F (LGR S/N: 1, SEN S/N: 1)"],
        "1 hour",
    ),
    "well logger with date, time and ms": (
        "Serial_number:\n2041\nLocation:\nWell 4\nLEVEL\nUNIT: m\nOffset: 0.0 m\n"
        "Date,Time,ms,LEVEL,TEMPERATURE\n" + rows("{m:%Y/%m/%d},{m:%I:%M:%S %p},0,{a},{b}", HOUR),
        ["LEVEL (m)", "TEMPERATURE"],
        "1 hour",
    ),
    "logger with no names, by day of year and hhmm": (
        rows("101,{m:%Y},{doy},{m:%H%M},{a}", 1800),
        ["column 5"],
        "30 minutes",
    ),
    "date and hour from 1 to 24": (
        "# SOURCE: an institute\n# T : Temperature\n# STN,YYYYMMDD,   HH,    T\n#\n"
        + "".join(f"  260,{20210301 + k // 24},{k % 24 + 1:5},{A[k]:6}\n" for k in range(COUNT)),
        ["T"],
        "1 hour",
    ),
    "date with its hour in one number": (
        "STATIONS_ID;MESS_DATUM;QN_9;TT_TU;eor\n" + rows("  44;{m:%Y%m%d%H};  3;  {a};eor", HOUR),
        ["TT_TU"],
        "1 hour",
    ),
    "buoy with two-digit years": (
        "YY MM DD hh WSPD VIS\n" + rows("{m:%y %m %d %H} {a} 99.0", HOUR, datetime(1995, 1, 30)),
        ["WSPD"],
        "1 hour",
    ),
    "year and day of year": (
        "-BEGIN HEADER-\nValue for missing data: -999\n-END HEADER-\nYEAR,DOY,T2M\n"
        + rows("{m:%Y},{doy},{a}", DAY, datetime(2020, 12, 1)),
        ["T2M"],
        "1 day",
    ),
    "short names for the date's parts": (
        "YEAR,MO,DY,HR,T2M\n" + rows("{m.year},{m.month},{m.day},{m.hour},{a}", HOUR),
        ["T2M"],
        "1 hour",
    ),
    "month, day and year in that order": (
        "Month,Day,Year,Level\n" + rows("{m:%b},{m.day},{m.year},{a}", DAY),
        ["Level"],
        "1 day",
    ),
    "year, month and a decimal date": (
        "# Monthly means\nyear,month,decimal date,average,ndays\n"
        + monthly("{y},{m},{d:.4f},{a},-1"),
        ["average"],
        "1 month",
    ),
    "months as one number under no heading": (
        "Made from a database.\n\n,Mkt,RF\n"
        + monthly("{y}{m:02},  {a},  {b}")
        + "\n Annual Factors: January-December\n,Mkt,RF\n  1990, 1.5, 2.5\n  1991, 3.5, 2.1\n",
        ["Mkt", "RF"],
        "1 month",
    ),
    "sediment in thousands of years": (
        "Time (ka)\td18O\n" + "".join(f"{j}\t{a}\n" for j, a in enumerate(A[::-1])),
        ["d18O"],
        "1 kiloyear",
    ),
    "stamps in microseconds, with an uptime": (
        "ts,uptime,x\n" + rows("{unix:.0f}000000,{t},{a}", 5),
        ["x"],
        "5 seconds",
    ),
    "stamps with no heading": (rows("{unix:.0f} {a}", 60), ["column 2"], "1 minute"),
    "stopwatch that passes the hour": (
        "Time,x\n" + rows("{m:%M:%S}.0,{a}", 90),
        ["x"],
        "1.5 minutes",
    ),
    "hours, minutes and seconds apart": (
        "hour,min,sec,x\n" + rows("{m.hour},{m.minute},{m.second},{a}", 10),
        ["x"],
        "10 seconds",
    ),
    "date and time under one name": ("Time x\n" + rows("{m} {a}", 60), ["x"], "1 minute"),
    "two-digit year first": ("date,x\n" + rows("{m:%y-%m-%d},{a}", DAY), ["x"], "1 day"),
    "long table, sensor after sensor, at its own times": (
        "entity_id,state,last_changed\n"
        + rows("hall,{a},{m:%Y-%m-%dT%T}.100Z", 60)
        + rows("cellar,{b},{m:%Y-%m-%dT%T}.700Z", 60),
        ["hall", "cellar"],
        "1 minute",
    ),
    "sensor log with the clock first": (
        rows("{m:%H:%M:%S}.120 -> {a} {b}"),
        ["column 3", "column 4"],
        "1 second",
    ),
    "repeated names after a date": (
        "YR MON  NINO3  ANOM\n" + monthly("{y}  {m}  {a}  {b}"),
        ["NINO3", "ANOM"],
        "1 month",
    ),
    "year and month in one number, with a title": (
        "Land, Average Temperature\nUnits: Degrees Celsius\nMissing: -99\nDate,Value,Anomaly\n"
        + monthly("{y}{m:02},{a},{b}"),
        ["Value", "Anomaly"],
        "1 month",
    ),
    "months with an M": ("TIME,Rate\n" + monthly("{y}M{m:02},{a}"), ["Rate"], "1 month"),
    "year and period": ("Year,Period,Value\n" + monthly("{y},M{m:02},{a}"), ["Value"], "1 month"),
    "no names, with a zone and a weekday": (
        rows("{m:%a, %d %b %Y %H:%M:%S} +0100;{a}", HOUR),
        ["column 2"],
        "1 hour",
    ),
    "date and time with a comma between, quoted": (
        '"When","x"\n' + rows('"{m:%d.%m.%Y, %H:%M}","{a}"', HOUR),
        ["x"],
        "1 hour",
    ),
    "phone with nanoseconds since it started": (
        "time,seconds_elapsed,z\n" + rows("{unix:.0f}123456789,{t},{a}"),
        ["z"],
        "1 second",
    ),
    "a rounded decimal year": (
        "".join(
            rows("{m:%Y;%m;%d};", DAY, order=[k])[:-1] + f"{2021 + k / 365:.3f};{A[k]}\n"
            for k in range(COUNT)
        ),
        ["column 5"],
        "1 day",
    ),
    "a spreadsheet's day numbers": (
        "Date,x\n" + "".join(f"{44265 + k / 24:.6f},{A[k]}\n" for k in range(COUNT)),
        ["x"],
        "1 hour",
    ),
    "no names, with the day of the year before the date": (
        rows(" {m:%Y} {doy} {m.month} {m.day} {m.hour} {m.minute} {a}", 60, datetime(2016, 1, 1)),
        ["column 7"],
        "1 minute",
    ),
    "year and quarter": (
        "year,quarter,gdp\n"
        + "".join(f"{1990 + k // 4},{k % 4 + 1},{A[k]}\n" for k in range(COUNT)),
        ["gdp"],
        "3 months",
    ),
    "year, quarter and month": (
        "year,quarter,month,x\n"
        + "".join(
            f"{1990 + k // 12},{k % 12 // 3 + 1},{k % 12 + 1},{A[k]}\n" for k in range(COUNT)
        ),
        ["x"],
        "1 month",
    ),
    "overlapping seasons": (
        "SEAS YR ANOM\n"
        + "".join(
            f"{('DJFMAMJJASON' * 6)[k : k + 3]} {1950 + k // 12} {A[k]}\n" for k in range(COUNT)
        ),
        ["ANOM"],
        "1 month",
    ),
    "month, day and hour of no year": (
        "Month,Day,Hour,x\n" + rows("{m.month},{m.day},{m.hour},{a}", HOUR),
        ["x"],
        "1 hour",
    ),
    "hours with a fraction": (
        "Year,DoY,Hour,x\n"
        + "".join(f"2021,{9 + k // 48},{k % 48 / 2},{A[k]}\n" for k in range(COUNT)),
        ["x"],
        "30 minutes",
    ),
    "days of no year that end at 24:00": (
        "Date/Time,x\n"
        + "".join(f" 01/{1 + k // 24:02}  {k % 24 + 1:02}:00:00,{A[k]}\n" for k in range(COUNT)),
        ["x"],
        "1 hour",
    ),
    "seconds and nanoseconds": (
        "sec,nanosec,x\n" + rows("16000000{m:%S},{m:%f}000,{a}", 0.25),
        ["x"],
        "0.25 seconds",
    ),
    "date, time and milliseconds that matter": (
        "Date,Time,ms,x\n"
        + "".join(f"2021-03-01,10:00:{k // 2:02},{k % 2 * 500},{A[k]}\n" for k in range(COUNT)),
        ["x"],
        "0.5 seconds",
    ),
    "date and time without their marks": (
        "Date,Time,x\n" + rows("{m:%Y%m%d,%H%M%S},{a}", 10, datetime(2021, 3, 1, 23, 55)),
        ["x"],
        "10 seconds",
    ),
    "six-digit dates": ("Date,x\n" + rows("{m:%y%m%d},{a}", DAY), ["x"], "1 day"),
    "clock in single quotes": ("Elapsed,x\n" + rows("'{m:%M:%S}.000',{a}"), ["x"], "1 second"),
    "times with points": (
        "Date;Time;x\n" + rows("{m:%d/%m/%Y;%H.%M.%S};{a}", HOUR),
        ["x"],
        "1 hour",
    ),
    "times that could be dates": ("Zeit;x\n" + rows("10.05.{m:%S};{a}"), ["x"], "1 second"),
    "minutes after a point": ("Zeit;x\n" + rows("{m:%H.%M};{a}", 600), ["x"], "10 minutes"),
    "months after a point": ("Date,x\n" + monthly("{y}.{m:02},{a}"), ["x"], "1 month"),
    "hours with an h": ("Heure;x\n" + rows("{m:%Hh%M};{a}", 1800), ["x"], "30 minutes"),
    "a twelve-hour clock between spaces": (
        "Date Time x\n" + rows("{m:%m/%d/%Y %I:%M:%S %p} {a}", HOUR),
        ["x"],
        "1 hour",
    ),
    "spans of time": (
        "Period,x\n" + rows("{m:%d.%m.%Y %H:%M} - {m:%d.%m.%Y %H}:59,{a}", HOUR),
        ["x"],
        "1 hour",
    ),
    "spans within a day": ("When,x\n" + rows("{m:%F %H:%M-%H}:59,{a}", HOUR), ["x"], "1 hour"),
    "numbered weeks": ("week,x\n" + rows("{m:%G-W%V},{a}", 7 * DAY), ["x"], "7 days"),
    "eight digits, the day first": ("date,x\n" + rows("{m:%d%m%Y},{a}", DAY), ["x"], "1 day"),
    "stamps in brackets": (rows("[{m}] {a}, {b}"), ["column 3", "column 4"], "1 second"),
    "a day written once": (
        "Date,Time,x\n"
        + "".join(
            f"{f'2021-03-0{1 + k // 24}' * (k % 24 == 0)},{k % 24}:00,{A[k]}\n"
            for k in range(COUNT)
        ),
        ["x"],
        "1 hour",
    ),
    "numbered half hours": (
        "Date,Settlement Period,x\n"
        + "".join(f"2021-03-0{1 + k // 48},{k % 48 + 1},{A[k]}\n" for k in range(COUNT)),
        ["x"],
        "30 minutes",
    ),
    "a clock time that is a reading": (
        "Date,Sunrise,x\n"
        + "".join(rows(f"{{m:%F}},6:{59 - k:02},{{a}}", DAY, order=[k]) for k in range(COUNT)),
        ["x"],
        "1 day",
    ),
    "day, month and year with no names": (
        rows("{m.day} {m.month} {m.year} {a}", DAY),
        ["column 4"],
        "1 day",
    ),
    "a station, month, day, year and hour with no names": (
        rows("7,{m.month},{m.day},{m.year},{m.hour},{a}", HOUR),
        ["column 6"],
        "1 hour",
    ),
    "a day of the year that changes once": (
        rows("{m.year} {doy} {m.month} {m.day} {m.hour} {m.minute} {a}", 1800),
        ["column 7"],
        "30 minutes",
    ),
    "halves of the day in Swedish": (
        "Tid,x\n" + rows("{m:%F %I:%M %p},{a}", HOUR).replace("AM", "fm").replace("PM", "em"),
        ["x"],
        "1 hour",
    ),
    "halves of the day before the time": (
        "Date,Time,x\n"
        + rows("{m:%F,%p %I:%M},{a}", HOUR).replace("AM", "上午").replace("PM", "下午"),
        ["x"],
        "1 hour",
    ),
    "stamps that lost their seconds": ("Time,x\n" + rows("{m:%F %R},{a}", 10), ["x"], "10 seconds"),
    "a time printed with too few digits": ("t,x\n" + rows("{t:.1f},{a}", 0.02), ["x"], "0.02"),
    "whole seconds for a step between two": (
        "Time,x\n" + rows("{m:%T},{a}", 1.25),
        ["x"],
        "1.25 seconds",
    ),
    "halves of the day in one letter": (
        "Date\tTime\tx\n"
        + rows("{m:%F}\t{m:%I:%M %p}\t{a}", HOUR).replace("AM", "a").replace("PM", "p"),
        ["x"],
        "1 hour",
    ),
    "a French heading for a date's digits": (
        "AAAAMMJJ;x\n" + rows("{m:%Y%m%d};{a}", DAY),
        ["x"],
        "1 day",
    ),
    "fractions of a second in their own column": (
        "x,Date,Time,Fractional Seconds\n" + rows("{a},{m:%F,%T},0.{m:%f}", 0.25),
        ["x"],
        "0.25 seconds",
    ),
    "month and day": ("Date,x\n" + rows("{m:%b %d},{a}", DAY), ["x"], "1 day"),
    "day and month": ("Date,x\n" + rows("{m.day}-{m:%b},{a}", DAY), ["x"], "1 day"),
}
