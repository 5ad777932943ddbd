"""A cluster's address, and why it could not be joined. Ray alone would retry for minutes."""

import os
import socket
from urllib.parse import urlsplit

from pipeline.core.errors import InputError
from pipeline.core.redaction import redact
from pipeline.models.providers import is_loopback

CONNECT_S = 5.0
CLIENT_PORT = 10001
_HERE = "To run on this machine alone, give cluster.address=null."


def check(address: str) -> str | None:
    """The host, once something is known to listen there. None if it is left to Ray to find."""
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
        if address == "auto":
            return None
    try:
        url = urlsplit(address if "://" in address else f"//{address}")
        host, port = url.hostname, url.port or (CLIENT_PORT if url.scheme else None)
        if url.scheme not in ("", "ray") or not host or not port or url.username or url.path.strip("/"):
            raise ValueError
        socket.create_connection((host, port), CONNECT_S).close()
    except ValueError:
        raise InputError(
            "cluster.address is auto, HOST:PORT of the head (usually port 6379), or ray://HOST:PORT. "
            f"A dashboard's http:// address is for submitting jobs. {_HERE}"
        ) from None
    except OSError as error:
        raise InputError(
            f"No Ray cluster answers at {address}: {error.strerror or error}. "
            f"Check the address, and that the head is running. {_HERE}"
        ) from None
    return host


def loopback_only(host: str | None) -> dict[str, str]:
    """Without this variable, Ray swaps a loopback address for the machine's public one."""
    local = host is not None and is_loopback(f"//[{host}]" if ":" in host else f"//{host}")
    return {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"} if local else {}


def explain_refusal(address: str, error: Exception) -> str:
    said = redact(f"{type(error).__name__}: {error} {error.__cause__ or ''}").strip()
    if "authenticat" in said.lower():
        cause = (
            "the token is missing or wrong. Put the cluster's token in RAY_AUTH_TOKEN or ~/.ray/auth_token. "
            "If the cluster runs without authentication, set RAY_AUTH_MODE=disabled."
        )
    elif "No node info found" in said:
        cause = (
            "this machine is not one of its nodes. Run the sweep on the head, submit it as a Ray job, "
            f"or give cluster.address=ray://HEAD:{CLIENT_PORT}."
        )
    elif "Could not find any running Ray" in said:
        cause = f"none is running on this machine. `matchrep node` starts one. {_HERE}"
    else:
        cause = said
    return f"Cannot join the Ray cluster at {address}: {cause}"
