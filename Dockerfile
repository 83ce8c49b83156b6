# The proxy. docs/proxy.md shows how to run it.

FROM rust:1.88-slim-bookworm AS rust

FROM python:3.13-bookworm AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /src
COPY . .
RUN python -m venv /opt/tooladapter \
    && MATURIN_PEP517_ARGS=--locked /opt/tooladapter/bin/pip install --no-cache-dir ".[serve]"

FROM python:3.13-slim-bookworm
COPY --from=build /opt/tooladapter /opt/tooladapter
RUN useradd --uid 10001 --user-group --create-home tooladapter
# A number lets Kubernetes see that the user is not root.
USER 10001:10001
WORKDIR /home/tooladapter
# A container's loopback cannot be reached from outside it.
ENV PATH=/opt/tooladapter/bin:$PATH TOOLADAPTER_HOST=0.0.0.0 TOOLADAPTER_PORT=8787
EXPOSE 8787
HEALTHCHECK CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TOOLADAPTER_PORT'])); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["tooladapter", "serve"]
