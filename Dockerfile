FROM rust:1.95-bookworm AS build
# The web console is built with npm, and Debian's Node.js is too old for it.
COPY --from=node:22-bookworm-slim /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
WORKDIR /source
COPY . .
RUN cargo install --locked --path crates/timepoint --root /built

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install --directory --owner nobody /data
COPY --from=build /built/bin/timepoint /usr/local/bin/
USER nobody
VOLUME /data
# Inside a container, loopback reaches nobody. Which ports are published decides who can connect.
ENV TIMEPOINT_DATA=/data TIMEPOINT_HTTP=0.0.0.0:8000 TIMEPOINT_MQTT=0.0.0.0:1883
EXPOSE 8000 1883
ENTRYPOINT ["timepoint"]
CMD ["serve"]
