"""`muster simulate`, which needs no control plane."""

import json
from html.parser import HTMLParser

import pytest

from e2e.harness import paths

pytestmark = pytest.mark.quick

TRACE = paths.DATA / "itp-cluster04.csv"
HEADER = "job_id,submission_time,duration,num_gpu\n"
# On two nodes the gang waits for `first`, and under greedy for `small` too.
SMALL = HEADER + "first,0,7200,8\ngang,3600,3600,16\nsmall,3660,10740,1\n"


@pytest.fixture(scope="module")
def simulate(workspace):
    return lambda *flags, stdin="": workspace.run([paths.MUSTER, "simulate", *flags], stdin)


@pytest.fixture(scope="module")
def replay(workspace):
    def run(trace, nodes, *flags):
        command = [paths.MUSTER, "simulate", "--trace", trace, "--nodes", str(nodes), *flags]
        return json.loads(workspace.output([*command, "-o", "json"]))

    return run


def mean_waits(report):
    return report["mean_wait_hours"], report["multi_node"]["mean_wait_hours"]


@pytest.mark.parametrize(("policy", "waits"), [("greedy", (0.75, 2.44)), ("fifo", (1.32, 2.02))])
def test_plain_policies_agree_with_simple_models_on_a_real_trace(replay, policy, waits):
    report = replay(TRACE, 80, "--policy", policy)

    assert (report["jobs"], report["multi_node"]["jobs"]) == (15802, 442)
    assert report["gpu_hours_used"] == pytest.approx(705683, abs=1)
    assert report["gpu_hours_held_idle"] == report["gpu_hours_lost_to_eviction"] == 0
    assert mean_waits(report) == pytest.approx(waits, rel=0.02)


def test_defaults_come_close_to_the_best_of_both_plain_policies(replay):
    greedy_overall, _ = mean_waits(replay(TRACE, 80, "--policy", "greedy"))
    _, fifo_multi_node = mean_waits(replay(TRACE, 80, "--policy", "fifo"))
    report = replay(TRACE, 80)
    overall, multi_node = mean_waits(report)

    assert (report["policy"], report["runtimes"]) == ("muster", "unknown")
    assert overall <= 1.30 * greedy_overall
    assert multi_node <= 1.05 * fifo_multi_node


def test_known_run_times_beat_a_simple_model_of_backfill(replay):
    report = replay(TRACE, 80, "--runtimes", "known")
    overall, multi_node = mean_waits(report)

    assert overall < 0.89
    assert multi_node < 1.94
    assert report["evictions"] == 0


@pytest.mark.parametrize(
    ("flags", "wait", "idle"),
    [("", 3, 30), ("--reserve-after 0s", 1, 8), ("--reserve-after 0s --max-reservations 0", 3, 0)],
)
def test_the_daemons_flags_steer_reservations(workspace, replay, flags, wait, idle):
    report = replay(workspace.write("small.csv", SMALL), 2, *flags.split())

    assert report["multi_node"]["mean_wait_hours"] == pytest.approx(wait, abs=0.01)
    assert report["gpu_hours_held_idle"] == pytest.approx(idle, abs=0.05)


def test_the_same_trace_gives_the_same_report(replay):
    assert replay(TRACE, 88) == replay(TRACE, 88)


def test_text_report_gives_waits_by_size(simulate):
    result = simulate("--trace", "-", "--nodes", "2", "--policy", "greedy", stdin=SMALL)

    assert (result.returncode, result.stderr) == (0, "")
    rows = [line.split() for line in result.stdout.splitlines()]
    assert ["all", "jobs", "3", "1.00", "0.00", "3.00", "3.00"] in rows
    assert ["16", "GPUs", "1", "3.00", "3.00", "3.00", "3.00"] in rows


def test_size_of_a_node_decides_what_is_a_gang(workspace, replay):
    report = replay(workspace.write("small.csv", SMALL), 8, "--gpus-per-node", "4")
    assert (report["multi_node"]["jobs"], report["mean_wait_hours"]) == (2, 0)


SAVED_AS = {
    "Excel's UTF-8": SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's Unicode text": SMALL.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "German": ("sep=;\n" + SMALL.replace(",", ";").replace("7200", "7200,0")).encode("cp1252"),
    "typed": b"Jobs of May\n\nNum GPU, Duration, Submission time\n"
    b"1, 10740, 3660\n\n8, 7.2e3, 0\n16.0, 3600, 3600",
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_trace_is_read_as_people_save_it(workspace, replay, content):
    path = workspace.new_path("saved.csv")
    path.write_bytes(content)
    assert replay(path, 2) == replay(workspace.write("small.csv", SMALL), 2)


@pytest.mark.parametrize("policy", ["muster", "greedy", "fifo"])
def test_job_larger_than_the_cluster_blocks_nobody(workspace, replay, policy):
    trace = workspace.write("large.csv", HEADER + "a,0,60,2000000000\nb,1,60,16\n")
    report = replay(trace, 2, "--policy", policy)

    assert (report["jobs"], report["jobs_too_large"], report["multi_node"]["jobs"]) == (2, 1, 1)
    assert report["max_wait_hours"] == 0


def test_rows_without_gpus_are_left_out_with_a_warning(simulate):
    result = simulate("--trace", "-", "--nodes", "2", "-o", "json", stdin=SMALL + "cpu,0,60,0\n")

    assert json.loads(result.stdout)["jobs"] == 3
    assert "no GPU" in result.stderr
    assert "line 5" in result.stderr


@pytest.mark.parametrize(("mode", "lost"), [("all", 16), ("single", 32)])
def test_default_disruption_mode_decides_what_an_eviction_costs(workspace, replay, mode, lost):
    text = "submission_time,duration,num_gpu,priority\n0,10800,16,0\n3600,7200,8,1\n"
    report = replay(workspace.write("urgent.csv", text), 2, "--default-disruption-mode", mode)

    assert report["evictions"] == 1
    assert report["gpu_hours_lost_to_eviction"] == pytest.approx(lost, abs=0.05)


def test_backfilled_job_that_overruns_its_declared_time_is_evicted(workspace, replay):
    text = HEADER.replace("\n", ",max_runtime\n")
    text += "first,0,14400,8\ngang,0,3600,16\nliar,7200,36000,8,600\n"
    report = replay(workspace.write("liar.csv", text), 2, "--runtimes", "known")

    assert report["evictions"] == 1
    assert report["multi_node"]["mean_wait_hours"] == pytest.approx(4, abs=0.01)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


def test_page_compares_the_policies_and_stands_alone(workspace, replay):
    path = workspace.new_path("report.html")
    assert replay(TRACE, 96, "--policy", "fifo", "--html", path)["policy"] == "fifo"
    page = Page(path)

    row = page.texts.index("Mean wait of multi-node jobs, hours")
    waits = [mean_waits(replay(TRACE, 96, "--policy", p))[1] for p in ("muster", "greedy", "fifo")]
    assert page.texts[row + 1 : row + 4] == [f"{wait:.2f}" for wait in waits]
    assert page.tags.count("svg") == 6
    assert "best" not in path.read_text().split("held idle")[1].splitlines()[0]
    assert not {"script", "link", "img"} & set(page.tags)
    assert not {"src", "href"} & {name for name, _ in page.attributes}


def test_page_escapes_what_the_trace_says(workspace, replay):
    trace, path = workspace.new_path("<b>.csv"), workspace.new_path("report.html")
    trace.write_bytes(SMALL.replace("gang", "<script>&amp;\xe9").encode("latin-1"))
    replay(trace, 2, "--html", path)
    page = Page(path)

    assert "<script>&amp;\ufffd" in page.texts
    assert not {"script", "b"} & set(page.tags)


@pytest.mark.parametrize("row", ["a,0,0,1", "a,0,60,1", "a,0,60,64"])
def test_page_of_a_trivial_trace_has_only_real_numbers(workspace, replay, row):
    path = workspace.new_path("report.html")
    assert replay(workspace.write("one.csv", HEADER + row), 2, "--html", path)["jobs"] == 1
    assert "nan" not in path.read_text()
    assert "inf" not in path.read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--nodes 2", "--trace"),
        ("--trace -", "--nodes"),
        ("--trace - --nodes 0", "--nodes"),
        ("--trace - --nodes 2.5", "--nodes"),
        ("--trace - --nodes 99999999999999999999", "--nodes"),
        ("--trace - --nodes 2 --gpus-per-node -8", "--gpus-per-node"),
        ("--trace - --nodes 2 --policy best", "muster, greedy or fifo"),
        ("--trace - --nodes 2 --runtimes yes", "known or unknown"),
    ],
)
def test_bad_flag_is_a_usage_error(simulate, flags, cause):
    result = simulate(*flags.split(), stdin=SMALL)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("flags", "stdin", "cause"),
    [
        ("--trace -", SMALL + "x,1,soon,1\n", 'input: line 5: duration "soon" is not a number'),
        ("--trace absent.csv", "", "absent.csv: No such file"),
        ("--trace .", "", "Is a directory"),
        ("--trace - --html absent/page.html", SMALL, "absent/page.html: No such file"),
        ("--trace - --html /dev/full", SMALL, "No space left"),
    ],
)
def test_failure_names_its_cause(simulate, flags, stdin, cause):
    result = simulate("--nodes", "2", *flags.split(), stdin=stdin)
    assert (result.returncode, result.stdout) == (1, "")
    assert cause in result.stderr


def test_page_never_replaces_the_trace(workspace, simulate):
    trace = workspace.write("small.csv", SMALL)
    assert simulate("--trace", trace, "--nodes", "2", "--html", trace).returncode == 1
    assert trace.read_text() == SMALL
