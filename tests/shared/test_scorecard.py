from datetime import date, timedelta

import msgspec
from msgspec.structs import replace

from shared.events.alerts import Override
from shared.events.verdicts import WhaleRouted
from shared.events.whales import WhaleConfirmed, WhaleMerged, WhalePrompted
from shared.trading.confidence_intervals import Mean
from shared.views import scorecard_findings as findings
from shared.views import scorecard_sections as sections
from shared.views.scorecard import STREAMS, Scorecard
from shared.views.scorecard_headline import headline
from shared.views.scorecard_text import scorecard_lines, scorecard_post
from tests.approvals.cards import TRADER, click, played, revised
from tests.builders import NOW, a_regime, a_signal, admitted, recommended
from tests.shared.graded import another, carded, each, graded, scorecard_of, stopped

GOOD, EVEN, BAD = [2, 2, 2, -1] * 10, [2, -1, -1] * 5, ([-1] * 19 + [2]) * 2

A_WEEK = [
    *stopped(-1),
    *stopped(2, "defcon", regime=a_regime("URSA_MAJOR", "RED")),
    *carded(2, "TAKE", "TAKE", conviction="HIGH"),
    *carded(1.5, "TAKE", "PASS", made_by="models"),
    *carded(3, "TAKE", None, made_by="mixed"),
    *carded(-1.25, "TAKE", "WATCHING"),
    *carded(-1, "PASS", "TAKE", another(alert_type="sniper")),
    *carded(-0.5, "WATCHING", "PASS"),
]


def totals(figures):
    return {name: (figure.trades, figure.total_r) for name, figure in figures.items()}


def review_of(signal):
    return another(override=Override(by=TRADER, of=signal.id))


def test_each_way_gets_the_trades_that_it_would_have_taken():
    assert totals(scorecard_of(*A_WEEK).ways) == {
        "every_signal": (8, 4.75),
        "every_card": (6, 3.75),
        "committee": (4, 5.25),
        "trader": (2, 1),
    }


def test_overrides_and_expiries_account_for_the_gap_between_trader_and_committee():
    card = scorecard_of(*A_WEEK)

    assert totals(card.overrides)["taken_against"] == (1, -1)
    assert totals(card.overrides)["declined"] == (2, 0.25)
    assert card.delay.unanswered.total_r == 3
    duel = card.edges["trader_over_committee"]
    assert (duel.count, duel.value) == (4, (1 - 5.25) / 4)


def test_results_are_broken_down():
    card = scorecard_of(*A_WEEK)

    assert totals(card.gates) == {"defcon": (1, 2), "score": (1, -1)}
    assert totals(card.by_alert_type) == {"cta_scanner": (7, 5.75), "sniper": (1, -1)}
    assert totals(card.by_bias) == {"NEUTRAL": (7, 2.75), "URSA_MAJOR": (1, 2)}
    assert totals(card.by_defcon) == {"GREEN": (7, 2.75), "RED": (1, 2)}
    assert totals(card.by_conviction["TAKE"]) == {"HIGH": (1, 2), "MEDIUM": (3, 3.25)}
    assert totals(card.by_made_by) == {"rules": (2, 0.75), "models": (1, 1.5), "mixed": (1, 3)}


def test_an_expiry_is_a_trade_but_no_win_and_unfilled_and_pending_are_neither():
    events = [*stopped(2, result="BIG_WIN"), *stopped(0.5, result="EXPIRED"), *stopped(None)]

    found = scorecard_of(*events, admitted(at=NOW + timedelta(days=1))).ways["every_signal"]

    assert (found.trades, found.wins, found.not_filled, found.pending) == (2, 1, 1, 1)
    assert (found.win_rate.value, found.mean_r.value) == (0.5, 1.25)


def test_a_rejected_alert_and_its_reviews_are_one_signal_and_one_card():
    alert = another()
    reviews = [("PASS", 1), ("TAKE", 1.5), ("PASS", 3)]
    events = [e for answer, r in reviews for e in carded(r, "TAKE", answer, review_of(alert))]

    card = scorecard_of(*stopped(2, signal=alert), *events)

    assert totals(card.ways) == {
        "every_signal": (1, 2),
        "every_card": (0, 0),
        "committee": (1, 1.5),
        "trader": (1, 1.5),
    }
    assert totals(card.overrides)["reviews_taken"] == (1, 1.5)
    assert totals(card.overrides)["reviews_left"] == (0, 0)


def test_a_whale_counts_once_however_many_alerts_led_to_its_card():
    first, second = another(alert_type="whale_hunter"), another(alert_type="whale_hunter")
    confirmed = another(alert_type="whale_flow_confirmed")
    events = [
        *(WhaleRouted(at=NOW, regime=a_regime(), signal=whale) for whale in (first, second)),
        WhaleMerged(at=NOW, signal=second, into=first.id),
        WhaleConfirmed(at=NOW, signal=first, reply_id="1", confirmed_id=confirmed.id),
        *carded(2, signal=confirmed),
        *(graded(whale, 1) for whale in (first, second)),
    ]
    asked_after_all = WhalePrompted(at=NOW, signal=second, deadline=NOW)

    assert totals(scorecard_of(*events).by_alert_type) == {"whale_flow_confirmed": (1, 2)}
    assert scorecard_of(*events, asked_after_all).ways["every_signal"].trades == 2


def test_a_duplicate_counts_only_for_the_gate_that_stopped_it():
    card = scorecard_of(*carded(2), *stopped(2, "duplicate"))

    assert (card.ways["every_signal"].trades, card.gates["duplicate"].trades) == (1, 1)


def test_an_alert_that_is_added_again_keeps_its_card_and_its_first_grade():
    signal = another()

    card = scorecard_of(*carded(2, signal=signal), *stopped(-1, "duplicate", signal))

    assert (totals(card.ways)["trader"], card.gates) == ((1, 2), {})


def test_a_card_counts_as_the_revision_that_was_answered():
    trail = played(admitted(), recommended(), revised(2, "PASS"), click("TAKE"))

    card = scorecard_of(*trail, revised(3, "TAKE"), graded(a_signal(), 2))

    assert [card.ways[way].trades for way in ("every_card", "committee")] == [1, 0]
    assert card.overrides["taken_against"].trades == 1


def test_the_delay_is_the_move_against_the_trader_in_units_of_the_cards_risk():
    long = another(direction="BULLISH")
    plan = replace(recommended().plan, stop=98.0, targets=(104.0,))
    short_sold_lower, long_bought_higher = 99.7, 101
    events = [
        *carded(2, price=short_sold_lower),
        *carded(2),
        *carded(2, answer="WATCHING", price=9),
    ]

    delay = scorecard_of(
        *events, *carded(2, signal=long, plan=plan, price=long_bought_higher)
    ).delay

    assert (delay.slip_r.count, delay.total_slip_r, delay.unchecked) == (2, -0.1 - 0.5, 1)


def test_curves_run_in_order_of_time_and_a_period_leaves_out_earlier_signals():
    events = [*carded(2, answer="PASS"), *carded(-1, "PASS", at=NOW - timedelta(days=7))]

    curves = scorecard_of(*events).curves

    assert curves.days == [date(2026, 3, 5), date(2026, 3, 12)]
    cards = {"every_card": [-1, 1], "committee": [0, 2], "trader": [-1, -1]}
    assert curves.total_r == cards | {"every_signal": [-1, 1]}
    assert (curves.drawdown_r["every_card"], curves.drawdown_r["trader"]) == ([1, 0], [1, 1])
    assert totals(scorecard_of(*events, since=NOW).ways)["every_card"] == (1, 2)


def test_its_streams_are_enough_and_its_json_reads_back():
    card = scorecard_of(*(event for event in A_WEEK if event.stream in STREAMS))

    assert card == scorecard_of(*A_WEEK)
    assert msgspec.json.decode(msgspec.json.encode(card), type=Scorecard) == card


def test_the_answer_names_who_makes_money_when_the_intervals_show_it():
    card = scorecard_of(
        *each(GOOD, carded, "TAKE", "PASS"),
        *each(BAD, carded, "PASS", "TAKE"),
        *each(BAD, stopped),
        *each(GOOD, stopped, "daily_cap"),
    )

    assert headline(card) == (
        "The committee's TAKEs made money. Your Takes lost money. "
        "You are behind the committee. The committee chose well. You chose badly."
    )
    assert "you came out behind (-1.05R a trade" in findings.findings(card)[-1]
    assert [line.reading for line in sections.gates(card).lines] == ["saved 34.0R", "missed 50.0R"]
    assert [line.reading for line in sections.overrides(card).lines][:2] == [
        "lost 34.0R",
        "missed 50.0R",
    ]


def test_the_headline_gives_nobody_credit_for_a_market_that_paid_every_signal():
    stories = [(carded, "TAKE", "TAKE"), (carded, "PASS", "PASS"), (stopped,)]

    card = scorecard_of(*(event for story in stories for event in each(GOOD, *story)))

    assert all("did not clearly differ" in line for line in findings.findings(card)[:3])
    assert headline(card) == (
        "The signals, the cards, the committee's TAKEs and your Takes made money. "
        "Nobody clearly chose better or worse than chance."
    )


def test_taking_fewer_trades_in_a_falling_market_is_not_called_skill():
    stories = [(carded, "TAKE", "PASS"), (carded, "TAKE", "TAKE"), (carded, "PASS", "PASS")]
    stories.append((stopped, "daily_cap"))

    card = scorecard_of(*(event for story in stories for event in each(BAD, *story)))

    assert headline(card).endswith(
        "You are ahead of the committee. Nobody clearly chose better or worse than chance."
    )
    assert "lost money:\n• Daily cap — saved 34.0R" in scorecard_post(card, 0)


def test_an_edge_in_the_whole_record_is_not_hidden_by_its_smaller_parts():
    edge = [2, 2, -1, 2, -1] * 6

    card = scorecard_of(*each(edge, stopped), *each(EVEN, carded))

    assert card.ways["every_signal"].mean_r.low > 0
    assert headline(card).startswith("The signals made money.")


def test_many_winners_of_one_month_are_too_few_and_every_text_says_why():
    card = scorecard_of(*each(GOOD * 3, carded, days_apart=0.22))

    assert card.ways["trader"].mean_r == Mean(120, 1.25, blocks=2)
    assert headline(card).startswith("Too few trades")
    assert ["2", "blocks"] in [line.split() for line in scorecard_lines(card)]
    assert "too few. 120 trades, worth 2 blocks, mean +1.25R, 75% made money." in scorecard_post(
        card, 0
    )


def test_a_range_that_just_clears_zero_is_a_claim_alone_and_could_be_luck_among_many():
    lucky = each([2, 2, -1, 2, -1] * 6, stopped, "age")
    gates = ("halted", "score", "market_hours", "duplicate", "daily_cap", "defcon")
    others = [event for gate in gates for event in each(EVEN, stopped, gate)]

    alone, among = (sections.gates(scorecard_of(*rest, *lucky)).lines for rest in ([], others))

    assert alone[0].reading == "missed 24.0R"
    assert [line.reading for line in among if line.figure.mean_r.low > 0] == ["could be luck"]
    assert among[2].figure.mean_r.sign == "unclear"


def test_a_lead_that_could_be_luck_is_not_claimed():
    card = scorecard_of(*each([*EVEN, 2, 2], carded), *each(EVEN, carded, "PASS", "PASS"))

    assert headline(card).startswith("Nobody clearly")
    assert "did not clearly differ" in findings.findings(card)[1]
    assert headline(scorecard_of(*A_WEEK)).startswith("Too few trades")


def test_every_text_says_what_r_is_and_an_empty_one_says_what_to_do():
    empty, waiting, week = scorecard_of(), scorecard_of(admitted()), scorecard_of(*A_WEEK)
    texts = [" ".join(scorecard_lines(card)) for card in (empty, waiting, week)]

    assert all("not option profit" in text for text in (*texts, scorecard_post(week, 8)))
    assert "Send alerts" in texts[0]
    assert "1 signal pending" in texts[1]
    assert "`committee grade`" in texts[1]


def test_the_text_fits_80_columns_with_each_range_under_its_figure():
    lines = scorecard_lines(scorecard_of(*A_WEEK, *each([-1] * 120, stopped)))
    row = next(n for n, line in enumerate(lines) if "Score too low" in line)
    name, figures, ranges = lines[row : row + 3]

    assert max(map(len, lines)) <= 80
    assert name == "  Score too low (saved 121.0R)"
    assert figures.split() == ["121", "0%", "0%", "-1.00R", "-121.0R", "0.00", "121.0R"]
    assert ranges.split()[:3] == ["0", "to", "3%"]
    assert ranges.index("%") == figures.index("%")
