import pandas as pd
import polars as pl
import pytest

from trialsift import InputError, simulate
from trialsift.reading.files import read_table
from trialsift.trial.histories import read_histories
from trialsift.trial.table import Table

PATIENTS = pd.DataFrame({"subject": [1, 2, 3], "arm": ["a", "b", "a"]})
NOTES = pd.DataFrame({"id": [1, 1, 2, 9], "day": [-9, 1, 0, -1], "text": list("wxyz")})


def read(notes=None, events=None, undated=None, patients=PATIENTS, id="subject", missing=()):
    return read_histories(Table(patients, missing), id, notes, events, undated)


def test_rows_after_randomization_are_left_out_and_counted():
    histories = read(NOTES)
    (source,) = histories.sources
    assert list(histories.notes.text) == ["w", "y"]
    assert (source.used, source.after_randomization, source.other_patients) == (2, 1, 1)
    assert list(histories.recorded) == [True, True, False]


def test_order_and_format_change_nothing():
    as_text = NOTES.astype(str).assign(id=["01", "01", "02", "09"])[::-1]
    for same in (as_text, pl.from_pandas(NOTES), [NOTES[:1], NOTES[1:]], NOTES.to_dict("records")):
        assert (read(same).fingerprints == read(NOTES).fingerprints).all()


def test_spellings_change_nothing():
    events = pd.DataFrame({"id": [1, 2, 3], "event": "Ménière disease", "setting": "ward"})
    typed = events.assign(event="Me\u0301nie\u0300re\xa0disease", setting=["Ward.", "ward", "ward"])
    assert (read(events=typed).fingerprints == read(events=events).fingerprints).all()


def test_blank_days_need_the_users_word():
    notes = NOTES.assign(day=["", "1", "0", ""])
    with pytest.raises(InputError, match="no day in row 0, so"):
        read(notes)
    assert read(notes, undated="baseline").sources[0].undated_used == 1
    assert list(read(notes, undated="exclude").notes.text) == ["y"]
    (source,) = read(notes.drop(columns="day")).sources
    assert (source.dated, source.used) == (False, 3)


@pytest.mark.parametrize("code", [-9, "Day=-9"])
def test_a_code_for_no_day_is_not_baseline(code):
    with pytest.raises(InputError, match="no day in row 0") as refusal:
        read(NOTES, missing=[code])
    assert ("COLUMN=CODE" in str(refusal.value)) == (code == -9)
    assert list(read(NOTES, undated="exclude", missing=[code]).notes.text) == ["y"]
    assert list(read(NOTES, missing=["age=-9"]).notes.text) == ["w", "y"]


def test_codes_blank_texts_metadata_and_study_days_too():
    events = pd.DataFrame({"id": 1, "day": -3, "event": ["fall", "-9"], "dose": -9.0})
    kept = read(events=events, missing=[-9]).events
    assert (list(kept.text), list(kept.details)) == (["fall"], [()])
    patients = pd.DataFrame({"USUBJID": ["A"]})
    table = patients.assign(CMTRT="steroid", CMSTDY=-99)
    assert read(None, table, "exclude", patients, "USUBJID", [-99]).events.empty


def test_an_undeclared_code_for_no_day_is_refused_and_can_be_declared():
    simulated = simulate.history_trial(n=60)
    notes = simulated.roles["notes"].copy()
    notes.loc[:2, "day"] = -9999
    with pytest.raises(InputError, match='"day" holds -9999 in rows 0, 1, 2'):
        simulated.trial(notes=notes)
    trial = simulated.trial(notes=notes, missing="day=-9999", undated="exclude")
    assert trial.histories.sources[0].undated_excluded == 3


def test_end_dates_and_the_arm_are_not_metadata():
    events = NOTES.rename(columns={"text": "event"}).assign(
        end_day=40, arm=list("aabz"), Severity="mild"
    )
    histories = read(events=events)
    assert histories.sources[0].set_aside == ["arm", "end_day"]
    assert histories.events.details[0] == (("severity", "mild"),)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id": None}, "Name that column as `id`"),
        ({"undated": "yes"}, "`undated` must be"),
        ({"notes": "notes.csv"}, "not paths"),
        ({"notes": NOTES.drop(columns="text")}, 'no column "text"'),
        ({"notes": NOTES.assign(id="P1")}, "Write them the same way"),
        ({"notes": NOTES.assign(id=[1, None, 2, 3])}, "no id in row 1"),
        ({"notes": NOTES.assign(day=[1, "soon", 2, 3])}, '"soon" in row 1'),
        ({"notes": NOTES.assign(day=pd.Timestamp(2020, 1, 1))}, "days since randomization"),
        *(
            ({"notes": NOTES.rename(columns={"day": name})}, "looks like a time")
            for name in ("NoteDate", "study_days", "DaysSinceEntry", "AVISITN", "timepoint")
        ),
        ({"notes": NOTES.drop(columns="day").assign(written="2020-06-15")}, "looks like a time"),
    ],
)
def test_bad_tables_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        read(**{"notes": NOTES} | changes)


def test_sdtm_rows_are_placed_by_partial_dates():
    rows = [
        ("last year", "2019", ""),
        ("day before", "2020-06-14", ""),
        ("first day", "2020-06-15", ""),
        ("next month", "2020-07", ""),
        ("told at screening", "2020", "2020-06-01"),
        ("told at screening", "2020", "2020-06-01"),
        ("told later", "2018", "2020-09-01"),
        ("same month", "2020-06", ""),
    ]
    table = pd.DataFrame(rows, columns=["CMTRT", "CMSTDTC", "CMDTC"])
    patients = pd.DataFrame({"USUBJID": ["A"], "RFSTDTC": "2020-06-15T09:00"})
    histories = read(None, table.assign(USUBJID="A", CMENDY=9), "exclude", patients, "USUBJID")
    (source,) = histories.sources
    assert list(histories.events.text) == ["last year", "day before", "told at screening"]
    assert list(histories.events.day) == [-349, -1, -90]
    assert (source.after_randomization, source.recorded_later, source.undated_excluded) == (2, 1, 1)
    assert histories.events.details[0] == (("kind", "CM"),)


def test_sdtm_times_that_cannot_be_read_never_pass_as_baseline():
    patients = pd.DataFrame({"USUBJID": ["A"]})
    table = patients.assign(STUDYID="S", CMSEQ=1, CMTRT="steroid")
    assert read(None, table, None, patients, "USUBJID").sources[0].used == 1
    for later in ({"ASTDY": 40}, {"day": 40}, {"VISIT": "WEEK 8"}):
        with pytest.raises(InputError, match=r'looks like a time\. Add "CMSTDY"'):
            read(None, table.assign(**later), None, patients, "USUBJID")
    with pytest.raises(InputError, match='"RANDDT" holds "15JUN2020" in row 0'):
        read(None, table.assign(CMSTDY=-1), None, patients.assign(RANDDT="15JUN2020"), "USUBJID")


def test_the_cdisc_pilot_loads_as_it_is(data):
    adsl, mh, cm = (read_table(data / f"cdisc/{name}.xpt") for name in ("adsl", "mh", "cm"))
    histories = read(events=[mh, cm], patients=adsl, id="USUBJID")
    first, second = histories.sources
    assert first.used + first.empty_or_repeated == len(mh)
    assert second.after_randomization >= (pd.to_numeric(cm.CMSTDY, errors="coerce") > 0).sum() > 0
    assert histories.events.day.max() < 0
    assert "UNCODED" not in set(histories.events.text)
