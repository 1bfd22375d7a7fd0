"""A throwaway certificate authority."""

import functools
import ipaddress
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


@functools.cache
def _authority_key():
    return ec.generate_private_key(ec.SECP256R1())


def _certificate(subject, key, extension, days=1):
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(_name(subject))
        .issuer_name(_name("Test authority"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(extension, critical=False)
        .sign(_authority_key(), hashes.SHA256())
        .public_bytes(PEM)
    )


def authority_pem():
    return _certificate("Test authority", _authority_key(), x509.BasicConstraints(True, None))


def server_context(folder, names, days=1):
    """A TLS context for these host names and addresses; with negative `days`, an expired one."""
    key = ec.generate_private_key(ec.SECP256R1())
    alternatives = x509.SubjectAlternativeName(
        x509.IPAddress(ipaddress.ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
        for name in names
    )
    path = folder / "server.pem"
    path.write_bytes(
        _certificate("Test server", key, alternatives, days)
        + key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
