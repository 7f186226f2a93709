def connection_faults() -> dict[int, str]:
    """Why a PLC connection gives no readings, by sensor id."""
    return {}
