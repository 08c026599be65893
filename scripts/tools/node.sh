system_program npm nodejs npm
npm install --global --silent --prefix "$prefix" \
  jest@30.5.2 vitest@3.2.4 @vitest/coverage-istanbul@3.2.4 mocha@11.7.4 typescript@5.9.3 eslint@9.39.1 @types/node@20.19.0
