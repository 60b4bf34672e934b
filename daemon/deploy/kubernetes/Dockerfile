# Build it in the unpacked release:
#   docker build -f share/megatrace/deploy/kubernetes/Dockerfile -t megatrace:0.1.0 .
FROM debian:12-slim
COPY . /opt/megatrace
ENV PATH=/opt/megatrace/bin:$PATH
ENTRYPOINT ["megatrace-daemon"]
