FROM node:24.16.0-bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates clang tzdata
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY build.sh client.ts tsconfig.json ./
RUN npm run build
# All that the client reads: its libraries, the root certificates and the zone files.
RUN mkdir -p /image/app && cp dist/client /image/app/ \
  && cp --parents --dereference $(ldd dist/client | grep -o '/[^ ]*') /etc/ssl/certs/ca-certificates.crt /image \
  && cp --parents --recursive /usr/share/zoneinfo /image \
  && echo "scriptc $(npx scriptc --version), clang $(clang -dumpversion)" > /image/toolchain.txt

FROM scratch
COPY --from=build /image /
USER 65534
ENTRYPOINT ["/app/client"]
