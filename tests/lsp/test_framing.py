from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passive_lsp.lsp.connection import MAX_MESSAGE_BYTES, MAX_NESTING, Decoder, MessageTooLarge, encode, is_too_deep

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)

HEADERS = [
    b"Content-Length: %d\r\n\r\n",
    b"content-length:%d\n\n",
    b"Content-Length: %d\r\nContent-Type: application/vscode-jsonrpc; charset=utf-8\r\n\r\n",
    b"Content-Type: application/vscode-jsonrpc\r\nContent-Length: %d\r\n\r\n",
]
BANNERS = [b"Listening on stdio\n", b"no newline", b"\r\n\r\n", b"x" * 3000, b"Content-Length: soon\r\n\r\n"]
SCRAPS = [b"Content-Length: ", b"2", b"\r\n", b"\n", b"\r", b"{}", b" ", b"x" * 199, b"Content-Length: 1\r\n"]

bodies = st.binary(max_size=40) | st.text(max_size=20).map(str.encode) | st.just(encode(b"a frame in a body"))
junk = st.sampled_from(BANNERS) | st.binary(max_size=20)
cuts = st.lists(st.floats(0, 1), max_size=12)


def decode(pieces):
    decoder = Decoder()
    return [body for piece in pieces for body in decoder.feed(piece)]


def check_any_split(stream, cuts, expected):
    points = [0, *sorted(int(cut * len(stream)) for cut in cuts), len(stream)]
    assert decode(stream[start:end] for start, end in pairwise(points)) == expected
    if len(stream) < 600:
        assert decode(bytes([byte]) for byte in stream) == expected


@quick
@given(st.lists(st.tuples(junk, st.sampled_from(HEADERS), bodies), max_size=5), cuts)
def test_every_message_arrives_under_any_split_and_any_junk(frames, cuts):
    stream = b"".join(noise + header % len(body) + body for noise, header, body in frames)
    check_any_split(stream, cuts, [body for *_, body in frames])


@quick
@given(st.lists(st.sampled_from(SCRAPS), max_size=25).map(b"".join).filter(lambda s: b"2" * 8 not in s), cuts)
def test_even_a_garbled_stream_reads_the_same_under_any_split(stream, cuts):
    check_any_split(stream, cuts, decode([stream]))


def test_length_is_counted_in_bytes():
    assert encode("é🙂".encode()) == "Content-Length: 6\r\n\r\né🙂".encode()


def test_a_logged_header_does_not_swallow_the_real_one():
    assert decode([b"sent Content-Length: 99\n" + encode(b"{}")]) == [b"{}"]


def test_an_absurd_size_is_refused_by_name():
    with pytest.raises(MessageTooLarge, match=str(MAX_MESSAGE_BYTES + 1)):
        decode([HEADERS[0] % (MAX_MESSAGE_BYTES + 1)])


def test_a_refusal_costs_no_earlier_message():
    assert next(Decoder().feed(encode(b"{}") + HEADERS[0] % (MAX_MESSAGE_BYTES + 1))) == b"{}"


@pytest.mark.parametrize("level", [b"[%b]", b'{"a[\\"[":%b}', b"[[],%b,{}]"])
def test_nesting_is_counted_outside_strings(level):
    body = b"[]"
    for _ in range(MAX_NESTING - 1):
        body = level % body
    assert not is_too_deep(body)
    assert is_too_deep(level % body)
