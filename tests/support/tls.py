"""The extender's TLS flags."""


def flags(certificate, key, clients):
    return [f"--tls-cert-file={certificate}", f"--tls-key-file={key}", f"--client-ca-file={clients}"]
