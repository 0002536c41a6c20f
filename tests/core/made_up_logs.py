"""Made-up files in the layouts of real instruments and archives. All hold the series A."""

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

# By kind of file: its text, the labels of its states, and its step.
LOGS = {
    "logger with four heading lines": (
        '"TOA5","Hill","CR1","77","Std.32","CPU:a.CR1","12","Met"\n'
        '"TIMESTAMP","RECORD","AirT","WS"\n"TS","RN","Deg C","meters/second"\n"","","Avg","WVc"\n'
        + rows('"{m}",{k},{a},{b}', 600),
        ["AirT (Deg C)", "WS (meters/second)"],
        "10 minutes",
    ),
    "logger with events and a twelve-hour clock": (
        '"Plot Title: Creek"\n"#","Date Time, GMT-07:00","Temp, °F (LGR S/N: 1, SEN S/N: 1)",'
        '"Stopped (LGR S/N: 1)"\n'
        + rows("{n},{m:%m/%d/%y %I:%M:%S %p},{a},", HOUR)
        + "61,03/03/21 11:20:07 AM,,Logged\n",
        ["Temp, °F (LGR S/N: 1, SEN S/N: 1)"],
        "1 hour",
    ),
    "logger with details in its first row": (
        "Room,Time,Celsius(°C),Humidity(%rh),Serial Number\n"
        + rows("{n},{m:%d/%m/%Y %H:%M:%S},{a},{b},0123", 60, order=[0])
        + rows("{n},{m:%d/%m/%Y %H:%M:%S},{a},{b}", 60, order=range(1, COUNT)),
        ["Celsius(°C)", "Humidity(%rh)"],
        "1 minute",
    ),
    "well logger with date, time and ms": (
        "Serial_number:\n2041\nLocation:\nWell 4\nLEVEL\nUNIT: m\nOffset: 0.0 m\n"
        "Date,Time,ms,LEVEL,TEMPERATURE\n" + rows("{m:%Y/%m/%d},{m:%I:%M:%S %p},0,{a},{b}", HOUR),
        ["LEVEL", "TEMPERATURE"],
        "1 hour",
    ),
    "logger with a table of channels above": (
        "Model,GL\nSampling interval,200ms\nCH,Signal name,Input,Range\nCH1,Oven,TEMP,K\n"
        "CH2,Fan,DC,5V\nData\nNumber,Date&Time,ms,CH1,CH2,Alarm\nNO.,Time,ms,degC,V,A1234\n"
        + rows("{n},{m:%Y/%m/%d %H:%M:%S},0,+ {a},+ {b},LLLL", 2),
        ["CH1 (degC)", "CH2 (V)"],
        "2 seconds",
    ),
    "logger with no names, by day of year and hhmm": (
        rows("101,{m:%Y},{doy},{m:%H%M},{a}", 1800),
        ["column 5"],
        "30 minutes",
    ),
    "serial monitor with a banner": (
        "ets Jun  8 2016 00:22:57\nrst:0x1 (POWERON_RESET)\nStarting...\nmillis,temp,hum\n"
        + rows("{t:.0f},{a},{b}", 250),
        ["temp", "hum"],
        "250 milliseconds",
    ),
    "scope with details beside the data": (
        "Record Length,6.0e+01,,-0.001,"
        f"{A[0]},\nSample Interval,1.0e-03,,0.000,{A[1]},\nVertical Units,V,,0.001,{A[2]},\n"
        + "".join(f",,,{(k - 1) / 1000},{A[k]},\n" for k in range(3, COUNT)),
        ["column 5"],
        "0.001",
    ),
    "scope with details above": (
        "Model,MSO\nFirmware Version,1.2\n\nHorizontal Units,s\nSample Interval,4e-06\n"
        "Record Length,60\nProbe Attenuation,10,10\nVertical Units,V,A\nVertical Scale,2,0.5\n"
        "Label,,\nTIME,CH1,CH2\n" + rows("{t:e},{a},{b}", 4e-6),
        ["CH1 (V)", "CH2 (A)"],
        "4e-06",
    ),
    "scope that counts its samples": (
        "X,CH1,Start,Increment,\nSequence,Volt,-3.0e-03,2.0e-05\n" + rows("{k},{a:e},"),
        ["CH1 (Volt)"],
        "2e-05 seconds",
    ),
    "scope with units in brackets and an empty line": (
        "Time;Channel A;Channel B\n(ms);(V);(mV)\n\n" + commas(rows("{t};{a};{b}", 0.5)),
        ["Channel A (V)", "Channel B (mV)"],
        "0.5 milliseconds",
    ),
    "scope with segments": (
        "SCOPE,1,Waveform\nSegments,1,SegmentSize,60\nSegment,TrigTime,TimeSinceSegment1\n"
        "#1,01-Mar-2021 10:00:00,0\nTime,Ampl\n" + rows("{t:e},{a}", 1e-9),
        ["Ampl"],
        "1e-09",
    ),
    "sample rate in a comment": (
        "#Acquisition\n#Sample rate: 8000Hz\n#Samples: 60\n\nChannel 1 (V)\n" + rows("{a}"),
        ["Channel 1 (V)"],
        "0.000125 seconds",
    ),
    "board with percent comments": (
        "%Raw EEG\n%Number of channels = 2\n%Sample Rate = 250 Hz\nSample Index, Ch 0, Ch 1\n"
        + rows("{k}, {a}, {b}"),
        ["Ch 0", "Ch 1"],
        "0.004 seconds",
    ),
    "circuit simulator with page headings": (
        "Transient Analysis  Mon Mar  1 10:00:00  2021\n"
        + "".join(
            f"{'-' * 40}\nIndex   time            v(out)\n{'-' * 40}\n"
            + rows("{k}\t{t:e}\t{a:e}\t", 1e-3, order=part)
            + "\f\n"
            for part in (range(40), range(40, COUNT))
        ),
        ["v(out)"],
        "0.001",
    ),
    "molecular dynamics log": (
        "MD (2 Aug 2023)\nunits lj\n  1 by 1 by 1 MPI processor grid\nminimize 1e-4 1e-6 100 1000\n"
        "Step PotEng Fmax\n0 -3.1 9.5\n50 -4.2 0.1\nLoop time of 0.1 on 1 procs\nrun 5900\n"
        "   Step          Temp          Press\n"
        + rows("   {t:.0f}   {a}   {b}", 100)
        + "Loop time of 1.5 on 1 procs for 5900 steps with 4000 atoms\n\n"
        "Pair    | 1.2 | 1.2 | 1.2 | 0.0 | 80.1\nHistogram: 1 0 0 0 0 0 0 0 0 0\n"
        "Total wall time: 0:00:01\n",
        ["Temp", "Press"],
        "100",
    ),
    "flow solver's coefficients": (
        "# Force coefficients\n# liftDir : (0 1 0)\n# magUInf : 1\n#\n# Time    \tCd    \tCl\n"
        + rows("{t}    \t{a:e}\t{b:e}", 0.25),
        ["Cd", "Cl"],
        "0.25",
    ),
    "flow solver's vectors": (
        "# Probe 0 (0.1 0.2 0)\n#  Probe  0\n#   Time\n" + rows("  {t}   ({a} {b} 0)", 0.25),
        ["column 2", "column 3"],
        "0.25",
    ),
    "plot with a legend and a unit": (
        '# made by a tool\n@ xaxis label "Time (ns)"\n@ yaxis label "(kJ/mol)"\n'
        '@ s0 legend "Potential"\n@ s1 legend "Kinetic En."\n'
        + rows(" {t}  {a}  {b}", 0.5)
        + "&\n",
        ["Potential (kJ/mol)", "Kinetic En. (kJ/mol)"],
        "0.5 nanoseconds",
    ),
    "fields with settings under them": (
        "#! FIELDS time phi psi\n#! SET min_phi -pi\n#! SET max_phi pi\n#! SET min_psi -pi\n"
        "#! SET max_psi pi\n" + rows(" {t} {a} {b}", 2),
        ["phi", "psi"],
        "2",
    ),
    "names with spaces, aligned": (
        "% Model: tank.mph\n% Table: Probe 1\n% Time (s)     Water level (m)     Flow rate\n"
        + rows("{t}     {a}     {b}", 2),
        ["Water level (m)", "Flow rate"],
        "2 seconds",
    ),
    "names with commas over spaces": ("# t, x, y\n" + rows("{t} {a} {b}"), ["x", "y"], "1"),
    "station file with a long preamble": (
        PROSE
        + "FILE FORMAT (MISSING VALUE CODE IS -9999):\n\nSTAID, SOUID,    DATE,   TG, Q_TG\n"
        + rows("     1, 35381,{m:%Y%m%d},{a:6},    0", DAY)
        + "     1, 35381,20210430, -9999,    9\n",
        ["TG"],
        "1 day",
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
    "buoy with words for no reading": (
        "#YY  MM DD hh mm WSPD WVHT DPD MWD PRES\n#yr  mo dy hr mn m/s m sec degT hPa\n"
        + rows("{m:%Y %m %d %H %M} {a} MM MM MM {b}", 600, order=range(COUNT)[::-1]),
        ["WSPD (m/s)", "PRES (hPa)"],
        "10 minutes",
    ),
    "buoy with two-digit years": (
        "YY MM DD hh WSPD VIS\n" + rows("{m:%y %m %d %H} {a} 99.0", HOUR, datetime(1995, 1, 30)),
        ["WSPD"],
        "1 hour",
    ),
    "gauge with a zone and codes": (
        "# Data for one site\n#\nagency_cd\tsite_no\tdatetime\ttz_cd\t69_00060\t69_00060_cd\n"
        "5s\t15s\t20d\t6s\t14n\t10s\n" + rows("GOV\t0123\t{m:%Y-%m-%d %H:%M}\tEST\t{a}\tP", 900),
        ["69_00060"],
        "15 minutes",
    ),
    "server with a row of units": (
        "time,latitude,sst\nUTC,degrees_north,degree_C\n" + rows("{m:%Y-%m-%dT%TZ},41.5,{a}", DAY),
        ["sst (degree_C)"],
        "1 day",
    ),
    "two tables, the place and the series": (
        "latitude,longitude,elevation,timezone\n52.5,13.4,38.0,GMT\n\ntime,temp (°C)\n"
        + rows("{m:%Y-%m-%dT%H:%M},{a}", HOUR),
        ["temp (°C)"],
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
    "no names, with provisional rows marked": (
        monthly("{y} {m:02} {d:.3f} {a} {b}").replace(f"{B[-1]}\n", f"{B[-1]} *\n"),
        ["column 4", "column 5"],
        "1 month",
    ),
    "station history with marks and fewer units than names": (
        "Airport\nLocation 5078E 1767N, 25m amsl\nMissing data is marked by  ---.\n"
        "   yyyy  mm   tmax    rain     sun\n              degC      mm   hours\n"
        + monthly("   {y}  {m}   {a}    {b}*    ---")[:-1]
        + "  Provisional\n",
        ["tmax", "rain"],
        "1 month",
    ),
    "months as one number under no heading": (
        "Made from a database.\n\n,Mkt,RF\n"
        + monthly("{y}{m:02},  {a},  {b}")
        + "\n Annual Factors: January-December\n,Mkt,RF\n  1990, 1.5, 2.5\n  1991, 3.5, 2.1\n",
        ["Mkt", "RF"],
        "1 month",
    ),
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
    "ice core with a depth": (
        "# Ice core\n## age_calBP age,,,calendar year before present\n# Missing Values: NA\n"
        "depth_m\tage_calBP\td18O\n"
        + "".join(f"{9 + j**0.9:.2f}\t{100 + 20 * j}\t{a}\n" for j, a in enumerate(A[::-1])),
        ["d18O"],
        "20 years",
    ),
    "sediment in thousands of years": (
        "Time (ka)\td18O\n" + "".join(f"{j}\t{a}\n" for j, a in enumerate(A[::-1])),
        ["d18O"],
        "1 kiloyear",
    ),
    "a creature's age": ("age (days),mass\n" + rows("{k},{a}"), ["mass"], "1 day"),
    "quotes, newest first, with currency": (
        "Date,Close\n" + rows("{m:%m/%d/%Y},${a}", DAY, order=range(COUNT)[::-1]),
        ["Close"],
        "1 day",
    ),
    "quotes under three heading lines": (
        "Price,Close,Open\nTicker,ABC,ABC\nDate,,\n" + rows("{m:%Y-%m-%d},{a},{b}", DAY),
        ["Close", "Open"],
        "1 day",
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
    "long table with units": (
        "time,parameter,value,unit\n" + rows("{m},no2,{a},ppb\n{m},o3,{b},ppm", HOUR),
        ["no2 (ppb)", "o3 (ppm)"],
        "1 hour",
    ),
    "long table, sensor after sensor, at its own times": (
        "entity_id,state,last_changed\n"
        + rows("hall,{a},{m:%Y-%m-%dT%T}.100Z", 60)
        + rows("cellar,{b},{m:%Y-%m-%dT%T}.700Z", 60),
        ["hall", "cellar"],
        "1 minute",
    ),
    "thermometer with a unit in each row": (
        "Device: DS1\nSample Rate:  Every 30 minute(s)\n\nDate/Time,Unit,Value\n"
        + rows("{m:%d/%m/%y %I:%M:%S %p},C,{a}", 1800, datetime(2021, 3, 20)),
        ["Value"],
        "30 minutes",
    ),
    "recorder with details under its names": (
        "Interval=\t0.005 s\nStart=\t4.4e+04\t10:00:00\nChannelTitle=\tPulse\tECG\n"
        "Range=\t10.000 V\t2.000 mV\n" + rows("{t:.3f}\t{a}\t{b}", 0.005),
        ["Pulse", "ECG"],
        "0.005",
    ),
    "sensor log with the clock first": (
        rows("{m:%H:%M:%S}.120 -> {a} {b}"),
        ["column 3", "column 4"],
        "1 second",
    ),
    "names with units after a slash": (
        "EC ASCII FILE\nNb header lines : 4\n\nmode\ttime/s\tEwe/V\tI/mA\t\n"
        + commas(rows("1\t{t:e}\t{a:e}\t{b:e}", 0.1)),
        ["Ewe/V", "I/mA"],
        "0.1 seconds",
    ),
    "quoted names in brackets": (
        '"report"\n"Time Step" "cd etc.."\n("Time Step" "cd" "flow-time")\n'
        + "".join(f"{k} {A[k]} {k / 100}\n" for k in range(COUNT)),
        ["cd"],
        "0.01",
    ),
    "variables and a zone": (
        'TITLE = "Probe"\nVARIABLES = "t", "u", "v"\nZONE T="one", I=60, F=POINT\n'
        + rows("{t} {a} {b}"),
        ["u", "v"],
        "1",
    ),
    "quoted names after a mark": (
        '#"Step","Time (ps)","Energy (kJ/mole)"\n' + rows("{n}000,{t},{a}", 2),
        ["Energy (kJ/mole)"],
        "2 picoseconds",
    ),
    "well log with a marked heading": (
        "~Version\nVERS. 2.0 : STANDARD\n~Well\nSTRT.M 100.0 : START\nNULL. -999.25 : NULL\n"
        "~A  DEPT  GR  RHOB\n" + rows(" {t}  {a}  {b}", 0.5),
        ["GR", "RHOB"],
        "0.5",
    ),
    "magnetometer with bars at the ends of its heading": (
        " Station Name  Hill    |\nDATE       TIME         DOY     BX      BY   |\n"
        + rows("{m:%Y-%m-%d %H:%M:%S}.000 {doy:03}     {a}   {b}", 60),
        ["BX", "BY"],
        "1 minute",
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
    "daily station with quotes and attributes": (
        '"STATION","DATE","LATITUDE","NAME","TMAX","TMAX_ATTRIBUTES"\n'
        + rows('"US001","{m:%Y-%m-%d}","40.7","PARK, NY US","  {a}",",,W,2400"', DAY),
        ["TMAX"],
        "1 day",
    ),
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
    "time series database": (
        "#group,false,false,false,true\n#datatype,string,long,dateTime:RFC3339,double\n"
        "#default,_result,,,\n,result,table,_time,_value,_field\n"
        + rows(",,0,{m:%Y-%m-%dT%TZ},{a},temp", 10)
        + rows(",,1,{m:%Y-%m-%dT%TZ},{b},hum", 10),
        ["temp", "hum"],
        "10 seconds",
    ),
    "phone with nanoseconds since it started": (
        "time,seconds_elapsed,z\n" + rows("{unix:.0f}123456789,{t},{a}"),
        ["z"],
        "1 second",
    ),
    "index with no heading, between semicolons": (";x;y\n" + rows("{k};{a};{b}"), ["x", "y"], "1"),
    "boxed console table": (
        "+---+------+\n| t | x    |\n+---+------+\n"
        + rows("| {k} | {a} |")
        + "+---+------+\n60 rows\n",
        ["x"],
        "1",
    ),
    "names that are short words": ("t,V,A\n" + rows("{k},{a},{b}"), ["V", "A"], "1"),
    "names over unusual units": (
        "Time,Speed,Load\ns,furlongs,stone\n" + rows("{k},{a},{b}"),
        ["Speed (furlongs)", "Load (stone)"],
        "1 second",
    ),
    "units over names": (
        "s,V,mA\nTime,Drive,Load\n" + rows("{k},{a},{b}"),
        ["Drive (V)", "Load (mA)"],
        "1 second",
    ),
    "a line of statistics under the names": (
        "Time,x,y\nMin,1.5,2.5\nMax,30.5,9.5\n" + rows("{k},{a},{b}"),
        ["x", "y"],
        "1",
    ),
    "years with no heading of their own": (
        f"Mean temperature\n\n     {MONTHS.replace(',', '  ')}  YEAR\n" + by_year("  ", "  9.1"),
        ["value"],
        "1 month",
    ),
    "units with spaces in them": (
        "Depth     Ice age    Deuterium\n (m)      (yr BP)    (delta D)\n"
        + "".join(f" {j}  {17 * j}  {a}\n" for j, a in enumerate(A[::-1])),
        ["Deuterium (delta D)"],
        "17 years",
    ),
    "a sentence with as many words as columns": (
        "# Gaps are marked -99\n#\n" + monthly(" {y}  {m}  {d:.3f}  {a}"),
        ["column 4"],
        "1 month",
    ),
    "a rounded decimal year": (
        "".join(
            rows("{m:%Y;%m;%d};", DAY, order=[k])[:-1] + f"{2021 + k / 365:.3f};{A[k]}\n"
            for k in range(COUNT)
        ),
        ["column 5"],
        "1 day",
    ),
    "segments, each with its own details": (
        "".join(
            "Date\t2021/03/01\t\nTime\t10:00:00,5\t\nUnit\tVolts\t\nDelta_X\t0,01\t\n"
            "***End***\t\t\nX_Value\tv\tComment\n"
            + commas(rows("{t:.6f}\t{a:.6f}", 0.01, order=part))
            for part in (range(30), range(30, COUNT))
        ),
        ["v (Volts)"],
        "0.01",
    ),
    "a remark under the names": (
        "time\tV(out)\nStep Information: R=1K  (Run: 1/1)\n" + rows("{t:e}\t{a:e}", 1e-3),
        ["V(out)"],
        "0.001",
    ),
    "simulation with a countdown": (
        "Time (ps),Energy,Time Remaining\n"
        + "".join(f"{k},{A[k]},0:{COUNT - 1 - k:02}\n" for k in range(COUNT)),
        ["Energy"],
        "1 picosecond",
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
    "columns listed by number": (
        "# nColumns = 2\n# Column 1: Time (s)\n# Column 2: Height (m)\n" + rows("{t} {a}", 2),
        ["Height (m)"],
        "2 seconds",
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
    "table in Markdown": ("| t | x |\n|---|--:|\n" + rows("| {k} | {a} |"), ["x"], "1"),
    "aligned with tabs": ("t\t\tx\t\ty\n" + rows("{k}\t\t{a}\t\t{b}"), ["x", "y"], "1"),
    "one column under details": (
        "Device: A7\nInterval: 5 min\nFlow rate\n" + rows("{a}") + "End of data\n",
        ["Flow rate"],
        "5 minutes",
    ),
    "instrument that ends its preamble with a mark": (
        "* Cast 12\n# name 0 = timeS: Time [seconds]\n# interval = seconds: 0.25\n*END*\n"
        + rows("   {t}   {a}   {b}", 0.25),
        ["column 2", "column 3"],
        "0.25",
    ),
    "channels for names": ("1,2\n" + rows("{a},{b}"), ["1", "2"], None),
    "wavelengths for names": ("400.5,450.5\n" + rows("{a},{b}"), ["400.5", "450.5"], None),
    "depths for names": (",0.5,1.5\n" + rows("{m},{a},{b}"), ["0.5", "1.5"], "1 second"),
    "a count above the values": ("600\n" + rows("{a}"), ["600"], None),
    "decimal commas and no name": (commas(rows("{a:.2f}")), ["column 1"], None),
    "no name for the last column": ("t,x\n" + rows("{n},{a},{b}"), ["x", "column 3"], "1"),
    "no name for the row numbers": ("x,y\n" + rows("{n},{a},{b}"), ["x", "y"], "1"),
    "no names for two columns": ("t;x\n" + rows("{k};{a};{b};7"), ["x", "column 3"], "1"),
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
    "month and day": ("Date,x\n" + rows("{m:%b %d},{a}", DAY), ["x"], "1 day"),
    "day and month": ("Date,x\n" + rows("{m.day}-{m:%b},{a}", DAY), ["x"], "1 day"),
    "text with separators in a label": (
        "t,x,note\n" + rows("{k},{a},pump on; valve 2|3"),
        ["x"],
        "1",
    ),
}
