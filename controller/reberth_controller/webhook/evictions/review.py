"""Reads an Eviction from an AdmissionReview, in `policy/v1` or `policy/v1beta1`."""

from dataclasses import dataclass

import msgspec

from reberth.api import names


@dataclass(frozen=True)
class Eviction:
    namespace: str
    name: str
    user: str = ""
    sender: str = ""
    """The program that sends it, if that says so in an annotation."""
    dry_run: bool = False
    uid: str | None = None
    """A precondition, as is `version`."""
    version: str | None = None


class _Preconditions(msgspec.Struct, rename="camel"):
    uid: str | None = None
    resource_version: str | None = None


class _DeleteOptions(msgspec.Struct, rename="camel"):
    dry_run: list[str] | None = None
    preconditions: _Preconditions | None = None


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] | None = None


class _Body(msgspec.Struct, rename="camel"):
    metadata: _Metadata | None = None
    delete_options: _DeleteOptions | None = None


class _User(msgspec.Struct):
    username: str = ""


class _Request(msgspec.Struct, rename="camel"):
    namespace: str
    name: str
    object: _Body
    user_info: _User
    dry_run: bool | None = None


class _Review(msgspec.Struct):
    request: _Request


_decode = msgspec.json.Decoder(_Review).decode
_LONGEST_USER = 253


def read_eviction(review: bytes | bytearray) -> Eviction:
    """Returns the review's eviction. Raises msgspec.DecodeError if it has none."""
    request = _decode(review).request
    options = request.object.delete_options or _DeleteOptions()
    preconditions = options.preconditions or _Preconditions()
    annotations = (request.object.metadata or _Metadata()).annotations or {}
    return Eviction(
        request.namespace,
        request.name,
        user=request.user_info.username[:_LONGEST_USER] or "unknown",
        sender=annotations.get(names.EVICTED_BY_ANNOTATION, ""),
        dry_run=bool(request.dry_run or options.dry_run),  # kubectl says so in the body alone
        uid=preconditions.uid,
        version=preconditions.resource_version,
    )
