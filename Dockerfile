FROM node:24.16.0-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY LICENSE tsconfig.json ./
COPY scripts scripts
COPY fixtures fixtures
COPY executable executable
COPY src src
RUN npm run executable
RUN echo "bun $(executable/node_modules/.bin/bun --version)" > /toolchain.txt

FROM debian:bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates tzdata \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --create-home --uid 1000 claude
COPY --from=build /toolchain.txt /toolchain.txt
COPY --from=build /src/build/claude-rx /app/claude-rx
USER claude
WORKDIR /home/claude
ENTRYPOINT ["/app/claude-rx"]
