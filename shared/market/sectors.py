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
    "Communications ETF": "XLC",
    "Consumer Discretionary ETF": "XLY",
    "Consumer Staples ETF": "XLP",
    "Energy ETF": "XLE XOP",
    "Financials ETF": "XLF KRE",
    "Health Care ETF": "XLV XBI",
    "Industrials ETF": "XLI",
    "Materials ETF": "XLB GDX",
    "Real Estate ETF": "XLRE VNQ",
    "Semiconductors ETF": "SMH SOXX SOXL",
    "Technology ETF": "XLK",
    "Utilities ETF": "XLU",
}
FUND_SECTORS = {ticker: sector for sector, funds in _FUNDS.items() for ticker in funds.split()}

# A sector fund holds that sector's stocks: XLE and XOM are the same bet.
_HOLDS = {
    "Communications ETF": "Communication Services",
    "Consumer Discretionary ETF": "Consumer Cyclical",
    "Consumer Staples ETF": "Consumer Defensive",
    "Energy ETF": "Energy",
    "Financials ETF": "Financial Services",
    "Health Care ETF": "Healthcare",
    "Industrials ETF": "Industrials",
    "Materials ETF": "Basic Materials",
    "Real Estate ETF": "Real Estate",
    "Semiconductors ETF": "Technology",
    "Technology ETF": "Technology",
    "Utilities ETF": "Utilities",
}


def share_a_sector(one: str, other: str) -> bool:
    """Whether both are the same exposure. Two unknown sectors are not."""
    return one != UNKNOWN and _HOLDS.get(one, one) == _HOLDS.get(other, other)
