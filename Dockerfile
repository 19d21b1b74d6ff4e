FROM python:3.11-slim
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --constraint constraints.txt '.[cluster,postgres,s3]' \
    && useradd --create-home --uid 10001 textuality \
    && install -d -o textuality /index
USER textuality
WORKDIR /home/textuality
ENV TEXTUALITY_INDEX=/index
# The first detection compiles the voting, and the image keeps the result.
RUN textuality detect /source/samples/meme.jpg
EXPOSE 8000
CMD ["textuality", "serve", "--create", "--host", "0.0.0.0"]
