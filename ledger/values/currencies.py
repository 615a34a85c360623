"""ISO 4217 currency codes, and the signs that people write for them."""

_CODES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTN BWP BYN BZD CAD CDF CHF CLP
CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF
IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK
MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD RUB RWF SAR
SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VED
VES VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG
"""
CODES = frozenset(_CODES.split())

# Each key lists signs, in lower case and without a final full stop. Its value lists the currencies that they may mean.
_SIGNS = {
    "$": "USD ARS AUD BBD BMD BND BSD BZD CAD CLP COP CUP DOP FJD GYD HKD JMD KYD LRD MXN NAD NZD SBD SGD SRD TTD TWD "
    "UYU XCD",
    "us$ $us u$s": "USD",
    "c$": "CAD NIO",
    "ca$ can$ $ca": "CAD",
    "a$ au$": "AUD",
    "nz$": "NZD",
    "hk$": "HKD",
    "s$": "SGD",
    "nt$": "TWD",
    "mx$": "MXN",
    "r$": "BRL",
    "€ euro euros": "EUR",
    "£": "GBP EGP FKP GIP LBP SHP SSP SYP",
    "¥": "JPY CNY",
    "円 jp¥": "JPY",
    "元 cn¥ rmb": "CNY",
    "₹": "INR",
    "rs": "INR LKR MUR NPR PKR SCR",
    "₩ 원": "KRW KPW",
    "₽ руб": "RUB",
    "₴ грн": "UAH",
    "₺ tl": "TRY",
    "₪": "ILS",
    "₫ đ": "VND",
    "₱": "PHP",
    "฿": "THB",
    "₦": "NGN",
    "₸": "KZT",
    "₾": "GEL",
    "₼": "AZN",
    "₡": "CRC",
    "₲": "PYG",
    "₵ gh₵": "GHS",
    "৳": "BDT",
    "kr": "DKK ISK NOK SEK",
    "fr sfr": "CHF",
    "zł": "PLN",
    "kč": "CZK",
    "ft": "HUF",
    "lei": "RON MDL",
    "лв": "BGN",
    "r": "ZAR",
    "rp": "IDR",
    "rm": "MYR",
    "ksh": "KES",
    "s/": "PEN",
}
_MEANINGS = {sign: frozenset(codes.split()) for signs, codes in _SIGNS.items() for sign in signs.split()}
_MEANINGS |= {code.lower(): frozenset({code}) for code in CODES}


def meant_by(sign: str) -> frozenset[str]:
    """Return the codes of the currencies that a sign or code, such as "kr" or "usd", may mean. There may be none."""
    return _MEANINGS.get(sign.lower().removesuffix("."), frozenset())
