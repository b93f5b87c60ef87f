"""Nothing here dials: the guard is asked about addresses as text."""

import socket

import pytest

from firewall.net import client, guard

FORBIDDEN = [
    *("169.254.169.254", "169.254.0.1", "2852039166", "0xa9fea9fe", "0251.0376.0251.0376", "169.254.43518"),
    *("[fe80::1]", "[::ffff:169.254.169.254]", "[64:ff9b::a9fe:a9fe]", "[fd00:ec2::254]", "100.100.100.200"),
    *("metadata.google.internal", "METADATA.google.internal."),
]


@pytest.mark.parametrize("host", FORBIDDEN)
def test_link_local_and_metadata_addresses_are_refused(host):
    with pytest.raises(guard.AddressRefused, match="etadata"):
        guard.check_url(f"http://{host}/v1")


@pytest.mark.parametrize("host", ["127.0.0.1:11434", "10.1.2.3", "[::1]", "[::ffff:192.168.0.1]", "0.0.0.0"])
def test_private_addresses_pass_until_the_operator_switches_them_off(host, settings):
    guard.check_url(f"http://{host}/v1")
    settings.CALLGATE_ALLOW_PRIVATE_ADDRESSES = False
    with pytest.raises(guard.AddressRefused, match="Private"):
        guard.check_url(f"http://{host}/v1")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "example.com",
        "ftp://example.com",
        "http://",
        "http://a:b@example.com",
        "http://a/?x=1",
        "http://a:99999",
        "http://a\n",
    ],
)
def test_what_is_not_a_base_url_is_refused(url):
    with pytest.raises(guard.AddressRefused):
        guard.check_url(url)


def test_no_socket_is_made_for_a_forbidden_address_that_a_name_resolved_to():
    resolved = (socket.AF_INET, socket.SOCK_STREAM, 6, "", ("169.254.169.254", 80))
    with pytest.raises(guard.AddressRefused):
        client._guarded_socket(resolved, is_proxy=False)
