# UNTESTED: this image has not been built. Add the tools that your tasks need.
FROM node:22-bookworm
WORKDIR /opt/depute
COPY . .
# pg and pg-boss are among the development dependencies.
RUN npm ci --ignore-scripts && npm run build

USER node
RUN mkdir ~/.depute && echo 'store: { url: "${DATABASE_URL}" }' > ~/.depute/config.yaml
WORKDIR /project
ENTRYPOINT ["node", "/opt/depute/dist/cli.js"]
