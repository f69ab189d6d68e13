FROM node:24.16.0-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY LICENSE build-client.mjs tsconfig.json ./
COPY src src
RUN node build-client.mjs

# Node carries its own root certificates and time zones, so the image needs no package.
FROM node:24.16.0-bookworm-slim
COPY --from=build /src/dist/claude-rx.cjs /app/claude-rx.cjs
USER node
WORKDIR /home/node
ENTRYPOINT ["/usr/local/bin/node", "/app/claude-rx.cjs"]
