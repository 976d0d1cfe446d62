FROM python:3.12-slim AS build
RUN pip install --no-cache-dir uv
# The workers' user cannot write bytecode, and compiling at each start would cost them 200 MB.
# It is not checked against file times, which a copy between stages may round.
ENV UV_COMPILE_BYTECODE=1 PYC_INVALIDATION_MODE=UNCHECKED_HASH
ENV UV_PROJECT_ENVIRONMENT=/opt/committee UV_PYTHON_DOWNLOADS=never
WORKDIR /src
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --no-install-project
COPY README.md ./
COPY services services
COPY shared shared
RUN uv sync --frozen --no-dev --no-editable

FROM python:3.12-slim
# The base image has no bytecode for the standard library.
RUN python -m compileall -q --invalidation-mode unchecked-hash /usr/local/lib
RUN useradd --uid 10001 --create-home committee \
    && install -d -o committee -g committee -m 700 /data
COPY --from=build /opt/committee /opt/committee
ENV PATH=/opt/committee/bin:$PATH COMMITTEE_DATA_DIR=/data
USER committee
WORKDIR /home/committee
CMD ["committee", "--help"]
