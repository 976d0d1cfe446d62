"""The pricing models. Importing this module loads QuantLib."""

import math
import threading

import QuantLib as ql  # noqa: N813

from shared.options.terms import Terms

_NEGLIGIBLE = 1e-4  # Dollars a share.
_OUT_OF_REACH = 5  # Standard deviations.


def model_value(terms: Terms, volatility: float) -> float:
    """The value by the quickest model that is accurate for these terms."""
    if terms.years <= 0:
        return terms.intrinsic
    deviation = max(volatility * math.sqrt(terms.years), 1e-6)
    european = european_value(terms, deviation)
    if not terms.american:
        return european
    any_time = _may_exercise_at_any_time(terms, deviation)
    if terms.dividends and (any_time or _may_exercise_for_dividend(terms, deviation)):
        from shared.options.dividend_lattice import lattice_value

        return max(lattice_value(terms, deviation, any_time), european, terms.intrinsic)
    if any_time:
        return max(_AMERICAN.value(terms, deviation), european, terms.intrinsic)
    return max(european, terms.intrinsic)


def european_value(terms: Terms, deviation: float) -> float:
    """Black's formula. `deviation` is the volatility times the square root of the years."""
    found: float = ql.blackFormula(
        terms.sign, terms.strike, terms.forward, deviation, terms.discount
    )
    return max(found, 0.0)


def european_volatility(terms: Terms, price: float) -> float | None:
    """The volatility at which Black's formula gives the price, if there is one."""
    try:
        deviation: float = ql.blackFormulaImpliedStdDev(
            terms.sign, terms.strike, terms.forward, price, terms.discount, 0, ql.nullDouble(), 1e-9
        )
    except RuntimeError:
        return None
    return deviation / math.sqrt(terms.years)


def _may_exercise_at_any_time(terms: Terms, deviation: float) -> bool:
    """Exercise earns a put interest on the strike, and earns a call the yield on the shares."""
    price, strike = terms.price, terms.strike
    if terms.sign < 0:
        pays = terms.rate * strike * terms.years > _NEGLIGIBLE
        return pays and _can_reach(min(terms.forward, price), strike, -1, deviation)
    if terms.dividend_yield * price * terms.years <= _NEGLIGIBLE:
        return False
    lowest = strike * max(terms.rate / terms.dividend_yield, 1)
    return _can_reach(max(terms.forward, price), lowest, 1, deviation)


def _may_exercise_for_dividend(terms: Terms, deviation: float) -> bool:
    """A call is exercised only for dividends worth more than the interest on its strike."""
    if terms.sign < 0 or not _can_reach(terms.price, terms.strike, 1, deviation):
        return False
    remaining = 0.0
    for due, amount in reversed(terms.dividends):
        remaining += amount
        if remaining > -terms.strike * math.expm1(-terms.rate * (terms.years - due)):
            return True
    return False


def _can_reach(price: float, level: float, direction: int, deviation: float) -> bool:
    return direction * math.log(level / price) < deviation * (_OUT_OF_REACH + deviation / 2)


class _AmericanEngine:
    """QuantLib's fixed-point engine (Andersen, Lake and Offengenden), for no cash dividends.

    The quicker Barone-Adesi-Whaley and Bjerksund-Stensland engines miss by over a volatility point.

    QuantLib counts whole days from a global date. But a value depends on time only through rate
    times years and variance times years, so every option is priced as a one-year option with those
    scaled. That year lies in the future, so that the global date is never read as past the expiry.
    """

    def __init__(self) -> None:
        start, days = ql.Date(1, 1, 2190), ql.Actual365Fixed()
        inputs = [ql.SimpleQuote(1.0) for _ in range(4)]
        price, dividend_yield, rate, volatility = map(ql.QuoteHandle, inputs)
        self._setters = [each.setValue for each in inputs]
        process = ql.BlackScholesMertonProcess(
            price,
            ql.YieldTermStructureHandle(ql.FlatForward(start, dividend_yield, days)),
            ql.YieldTermStructureHandle(ql.FlatForward(start, rate, days)),
            ql.BlackVolTermStructureHandle(
                ql.BlackConstantVol(start, ql.NullCalendar(), volatility, days)
            ),
        )
        engine = ql.QdFpAmericanEngine(process, ql.QdFpAmericanEngine.fastScheme())
        exercise = ql.AmericanExercise(start, start + 365)
        self._options = {  # Each has a strike of 1, and the price is scaled to match.
            sign: ql.VanillaOption(ql.PlainVanillaPayoff(sign, 1.0), exercise) for sign in (1, -1)
        }
        for option in self._options.values():
            option.setPricingEngine(engine)
        self._lock = threading.Lock()

    def value(self, terms: Terms, deviation: float) -> float:
        sign, strike, _, price, years, rate, dividend_yield, _ = terms
        set_price, set_yield, set_rate, set_volatility = self._setters
        with self._lock:
            set_price(price / strike)
            set_yield(dividend_yield * years)
            set_rate(rate * years)
            set_volatility(deviation)
            return strike * float(self._options[sign].NPV())


_AMERICAN = _AmericanEngine()
