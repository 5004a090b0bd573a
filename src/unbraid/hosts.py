"""Tell this machine from others."""

from ipaddress import ip_address


def is_loopback(host: str | None) -> bool:
    """Judged by the name alone, since what another name resolves to can change."""
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
