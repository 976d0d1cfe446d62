import pytest

from services.research.data_sources import topics_for
from services.research.materials.manifest import Manifest, Task
from services.research.run_plan import plan_run
from services.research.scope import objective_of, tickers_in
from services.research.select_specialists import select
from shared.events.research import ResearchArguments
from tests.builders import NOW, a_signal, recommended


@pytest.mark.parametrize(
    ("question", "tickers", "objective"),
    [
        ("Is NVDA worth holding through earnings?", "NVDA", "invest"),
        ("Can I trust the CEO on AI, or is AMD's EPS a fad?", "AMD", "invest"),
        ("$ai, $F or BRK.B at $500?", "AI F BRK.B", "invest"),
        ("Is BRK-B cheaper than $brk.b?", "BRK.B", "invest"),
        ("NVDA/AMD, then NVDA.", "NVDA AMD", "invest"),
        ("SHOULD I BUY TSLA NOW?", "TSLA", "invest"),
        ("What do the 10-K, P/E, R&D and S&P say of US stocks in Q3?", "", "invest"),
        ("How should I build an API for alerts?", "", "build"),
        ("Should I move to Lisbon?", "", "decide"),
        ("Brainstorm a new way to hedge weather", "", "invent"),
        ("Why do investigations of AI take so long?", "", "explore"),
    ],
)
def test_a_question_gives_its_tickers_and_objective(question, tickers, objective):
    assert tickers_in(question) == tuple(tickers.split())
    assert objective_of(question, has_tickers=bool(tickers)) == objective


@pytest.mark.parametrize(
    ("objective", "task", "tickers", "panel"),
    [
        ("invest", "A rental flat", "", "systems,inversion,allocator,epistemic"),
        ("invest", "Chip stocks", "", "systems,inversion,allocator,epistemic,screener"),
        ("invest", "Its founder", "", "systems,inversion,allocator,epistemic,incentives"),
        (
            "invest",
            "Which?",
            "A B",
            "systems,inversion,allocator,epistemic,"
            "fundamental A,technical A,fundamental B,technical B,screener",
        ),
        ("build", "A stock screen", "A", "systems,inversion,epistemic"),
        ("build", "Despite the politics", "", "systems,inversion,epistemic,incentives"),
        ("explore", "Fusion stocks", "A", "systems,epistemic"),
        ("explore", "The risks of fusion", "", "systems,epistemic,inversion"),
        ("explore", "Fusion's regulators", "", "systems,epistemic,incentives"),
        ("decide", "Shares or cash", "A", "systems,inversion,allocator,incentives,epistemic"),
        ("invent", "A kettle", "A", "systems,inversion,epistemic"),
        ("invent", "A kettle for a crowded market", "", "systems,inversion,epistemic,incentives"),
    ],
)
def test_the_objective_and_task_select_the_specialists(objective, task, tickers, panel):
    assert [seat.name for seat in select(objective, task, tickers.split())] == panel.split(",")


@pytest.mark.parametrize(
    ("agent", "topics"),
    [
        ("screener", "peers"),
        ("fundamental", "statements ratios estimates"),
        ("technical", "prices"),
        ("incentives", "insiders"),
        ("verifier", "filings"),
        *((agent, "") for agent in ("systems", "inversion", "allocator", "epistemic")),
    ],
)
def test_an_agent_may_ask_only_for_its_own_data_and_only_to_invest(agent, topics):
    assert topics_for(agent, "invest") == tuple(topics.split())
    assert topics_for(agent, "decide") == ()


def test_a_card_gives_its_own_ticker():
    arguments = ResearchArguments(question="Does the BEARISH card (WHALE) hold?", signal_id="sig_F")

    plan = plan_run(arguments, Manifest(), recommended(a_signal("F")), NOW)

    assert (plan.tickers, plan.objective) == (("F",), "invest")


def test_the_task_adds_its_constraints_and_a_sixth_ticker_is_named_as_left_out():
    arguments = ResearchArguments(question="AA BB CC DD EE FF", constraints=("No debt",))
    manifest = Manifest(Task(objective="decide", constraints=("No debt", "No options")))

    plan = plan_run(arguments, manifest, None, NOW)

    assert (plan.objective, plan.constraints) == ("decide", ("No debt", "No options"))
    assert plan.gaps == ("A run takes 5 tickers, so it left out FF",)
