"""Made-up files of loggers, oscilloscopes, simulations and archives.

By kind of file: its text, the labels of its states, and its step.
"""

from datetime import datetime

from tests.core.made_up_logs import (
    COUNT,
    DAY,
    HOUR,
    PROSE,
    A,
    B,
    commas,
    monthly,
    rows,
)

LAYOUTS = {
    "logger with four heading lines": (
        '"TOA5","Hill","CR1","77","Std.32","CPU:a.CR1","12","Met"\n'
        '"TIMESTAMP","RECORD","AirT","WS"\n"TS","RN","Deg C","meters/second"\n"","","Avg","WVc"\n'
        + rows('"{m}",{k},{a},{b}', 600),
        ["AirT (Deg C)", "WS (meters/second)"],
        "10 minutes",
    ),
    "logger with details in its first row": (
        "Room,Time,Celsius(°C),Humidity(%rh),Serial Number\n"
        + rows("{n},{m:%d/%m/%Y %H:%M:%S},{a},{b},0123", 60, order=[0])
        + rows("{n},{m:%d/%m/%Y %H:%M:%S},{a},{b}", 60, order=range(1, COUNT)),
        ["Celsius(°C)", "Humidity(%rh)"],
        "1 minute",
    ),
    "logger with a table of channels above": (
        "Model,GL\nSampling interval,200ms\nCH,Signal name,Input,Range\nCH1,Oven,TEMP,K\n"
        "CH2,Fan,DC,5V\nData\nNumber,Date&Time,ms,CH1,CH2,Alarm\nNO.,Time,ms,degC,V,A1234\n"
        + rows("{n},{m:%Y/%m/%d %H:%M:%S},0,+ {a},+ {b},LLLL", 2),
        ["CH1 (degC)", "CH2 (V)"],
        "2 seconds",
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
    "buoy with words for no reading": (
        "#YY  MM DD hh mm WSPD WVHT DPD MWD PRES\n#yr  mo dy hr mn m/s m sec degT hPa\n"
        + rows("{m:%Y %m %d %H %M} {a} MM MM MM {b}", 600, order=range(COUNT)[::-1]),
        ["WSPD (m/s)", "PRES (hPa)"],
        "10 minutes",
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
        ["tmax (degC)", "rain (mm)"],
        "1 month",
    ),
    "names and units in single quotes": (
        "'Elapsed time','pulse','flow'\n'hh:mm:ss','bpm','L/s'\n" + rows("'{m:%T}',{a},{b}"),
        ["pulse (bpm)", "flow (L/s)"],
        "1 second",
    ),
    "a name that is also a unit, above the units": (
        "No,Stamp,ms,in1,in2,Alarm,Out\nNo.,Time,ms,degC,V,A12,A34\n"
        + rows("{n},{m:%F %T},0,{a},{b},LL,LL"),
        ["in1 (degC)", "in2 (V)"],
        "1 second",
    ),
    "units in a list of the columns": (
        "air   Warmth at two metres (C)\nwind  Speed (m/s)\n-END-\nt,air,wind\n"
        + rows("{k},{a},{b}"),
        ["air (C)", "wind (m/s)"],
        "1",
    ),
    "a line of names is no list of columns": (
        "t  level  flow (L/s)\n" + rows("{k}  {a}  {b}"),
        ["level", "flow (L/s)"],
        "1",
    ),
    "names that start with a percent sign": (
        "Host 4\tx86\t(2 cores)\nt\t%user\t%system\n" + rows("{k}\t{a}\t{b}"),
        ["%user", "%system"],
        "1",
    ),
    "a unit for each curve": (
        '@ xaxis label "t"\n@ yaxis label "(J), (K)"\n@ s0 legend "E"\n@ s1 legend "T"\n'
        + rows("{k} {a} {b}"),
        ["E (J)", "T (K)"],
        "1",
    ),
    "channel numbers under the names": ("u1,u2\n101,102\n" + rows("{a},{b}"), ["u1", "u2"], None),
    "a station and codes above constant flags": (
        "7001 1999 40 0 0.5\n" + rows("1 {n} {a} 12 12"),
        ["40"],
        "1",
    ),
    "a last row of sums with no label": (
        "p,q\n" + rows("{a},{b}") + f"{A.sum():.1f},{B.sum():.1f}\n",
        ["p", "q"],
        None,
    ),
    "two kinds of record in turn": (
        rows("$P,{k}0,{a},\n$Q,{k}2,{b},7"),
        ["$P: column 3", "$Q: column 3"],
        "10",
    ),
    "two labels in turn and no time": (
        rows("T,{a}\nH,{b}"),
        ["T: column 2", "H: column 2"],
        None,
    ),
    "ice core with a depth": (
        "# Ice core\n## age_calBP age,,,calendar year before present\n# Missing Values: NA\n"
        "depth_m\tage_calBP\td18O\n"
        + "".join(f"{9 + j**0.9:.2f}\t{100 + 20 * j}\t{a}\n" for j, a in enumerate(A[::-1])),
        ["d18O"],
        "20 years",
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
    "long table with units": (
        "time,parameter,value,unit\n" + rows("{m},no2,{a},ppb\n{m},o3,{b},ppm", HOUR),
        ["no2 (ppb)", "o3 (ppm)"],
        "1 hour",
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
    "daily station with quotes and attributes": (
        '"STATION","DATE","LATITUDE","NAME","TMAX","TMAX_ATTRIBUTES"\n'
        + rows('"US001","{m:%Y-%m-%d}","40.7","PARK, NY US","  {a}",",,W,2400"', DAY),
        ["TMAX"],
        "1 day",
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
    "columns listed by number": (
        "# nColumns = 2\n# Column 1: Time (s)\n# Column 2: Height (m)\n" + rows("{t} {a}", 2),
        ["Height (m)"],
        "2 seconds",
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
    "decimal commas and no name": (commas(rows("{a:.2f}")), ["column 1"], None),
}
