"""The sectors of well-known funds, and which sectors count as the same exposure."""

UNKNOWN = "Unknown"

_FUNDS = {
    "S&P 500 ETF": "SPY VOO IVV RSP",
    "Nasdaq ETF": "QQQ QQQM TQQQ SQQQ",
    "Russell 2000 ETF": "IWM",
    "Dow ETF": "DIA",
    "US Market ETF": "VTI",
    "Dividend ETF": "SCHD VYM",
    "Developed Markets ETF": "EFA VEA",
    "Emerging Markets ETF": "EEM VWO",
    "China ETF": "FXI KWEB",
    "Bitcoin ETF": "IBIT FBTC GBTC BITO",
    "Ethereum ETF": "ETHA",
    "Gold ETF": "GLD IAU",
    "Silver ETF": "SLV",
    "Oil ETF": "USO",
    "Treasury ETF": "TLT IEF SHY",
    "Corporate Bond ETF": "HYG LQD",
    "Volatility ETF": "VXX UVXY",
}
# A sector fund holds that sector's stocks: XLE and XOM are the same bet.
_SECTOR_FUNDS = {
    "Communications ETF": ("XLC", "Communication Services"),
    "Consumer Discretionary ETF": ("XLY", "Consumer Cyclical"),
    "Consumer Staples ETF": ("XLP", "Consumer Defensive"),
    "Energy ETF": ("XLE XOP", "Energy"),
    "Financials ETF": ("XLF KRE", "Financial Services"),
    "Health Care ETF": ("XLV XBI", "Healthcare"),
    "Industrials ETF": ("XLI", "Industrials"),
    "Materials ETF": ("XLB GDX", "Basic Materials"),
    "Real Estate ETF": ("XLRE VNQ", "Real Estate"),
    "Semiconductors ETF": ("SMH SOXX SOXL", "Technology"),
    "Technology ETF": ("XLK", "Technology"),
    "Utilities ETF": ("XLU", "Utilities"),
}
_FUNDS |= {name: funds for name, (funds, _) in _SECTOR_FUNDS.items()}
_HOLDS = {name: stocks for name, (_, stocks) in _SECTOR_FUNDS.items()}
FUND_SECTORS = {ticker: sector for sector, funds in _FUNDS.items() for ticker in funds.split()}
_MAIN_FUNDS = {  # The Select Sector SPDR of each sector.
    stocks: funds[:3] for funds, stocks in _SECTOR_FUNDS.values() if funds.startswith("XL")
}


def sector_fund(sector: str) -> str | None:
    """The fund that tracks a stock's sector, or the sector that a narrower fund is part of."""
    return _MAIN_FUNDS.get(_HOLDS.get(sector, sector))


def has_spy_as_benchmark(ticker: str) -> bool:
    """False for a known fund that holds the S&P 500 itself."""
    return FUND_SECTORS.get(ticker) != "S&P 500 ETF"


def share_a_sector(one: str, other: str) -> bool:
    """Whether both are the same exposure. Two unknown sectors are not."""
    return one != UNKNOWN and _HOLDS.get(one, one) == _HOLDS.get(other, other)
