FROM node:24.16.0-bookworm-slim AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY client.ts ./
RUN npm run build
RUN echo "node $(node --version), esbuild $(npx esbuild --version)" > toolchain.txt

# Node carries its own root certificates and time zones, so the image needs no package.
FROM node:24.16.0-bookworm-slim
COPY --from=build /src/toolchain.txt /toolchain.txt
COPY --from=build /src/dist/client.cjs /app/client.cjs
USER node
ENTRYPOINT ["/usr/local/bin/node", "/app/client.cjs"]
