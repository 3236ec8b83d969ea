"""Makes a client from one of Airflow's connections."""

from airflow.sdk import BaseHook

from tender import Client


class TenderHook(BaseHook):
    """The connection's host and port are the server, its password the token, and `tls_ca` in its extra the authority.

    What it lacks, or all without a connection, comes from the worker's environment.
    """

    def __init__(self, tender_conn_id: str | None = None) -> None:
        super().__init__()
        self.tender_conn_id = tender_conn_id

    def get_conn(self) -> Client:
        if self.tender_conn_id is None:
            return Client()
        connection = self.get_connection(self.tender_conn_id)
        server = f"{connection.host}:{connection.port}" if connection.port else connection.host
        if connection.conn_type == "https" and "://" not in (server or ""):
            server = f"https://{server}"
        return Client(server, token=connection.password or None, tls_ca=connection.extra_dejson.get("tls_ca"))
