openapi: 3.1.0
info:
  title: neap serve
  version: '1'
  description: >-
    Tables as BingoDB serves them, and plain key spaces. Under /tables, whatever the client got wrong is 422.
    Any route may also give what every Neap server gives, such as 401, 403, 408 and 413, and 507 on a full disk.
    With replication, a write may give 307 or 403 on a backup, and 504 if its outcome is unknown. Any route
    may give 503 on a node that is not ready, and has then changed nothing.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:4052
security: [{}, {token: []}]
paths:
  /ping:
    get:
      operationId: ping
      responses:
        '200': {description: It is up, content: {text/plain: {schema: {const: pong}}}}
  /version:
    get:
      operationId: getVersion
      responses:
        '200':
          description: Neap's version
          content:
            application/json:
              schema: {type: object, required: [version], properties: {version: {type: string}}}
  /replication:
    get:
      operationId: getReplication
      responses:
        '200':
          description: Where this node stands
          content:
            application/json:
              schema:
                type: object
                required: [role, url, epoch, sequence, confirmed, primary, lag, backups, problems]
                properties:
                  role: {enum: [alone, primary, backup]}
                  url: {type: string}
                  epoch: {type: integer}
                  sequence: {type: integer, description: The last commit in its log}
                  confirmed: {type: integer, description: The last commit that its readers see}
                  primary: {type: [string, 'null'], description: The URL of a backup's primary}
                  lag: {type: [integer, 'null'], description: The commits that a following backup lacks}
                  backups:
                    type: array
                    items:
                      type: object
                      required: [url, lag]
                      properties: {url: {type: string}, lag: {type: integer}}
                  problems: {type: array, items: {type: string}}
  /metrics:
    get:
      operationId: getMetrics
      responses:
        '200': {description: For Prometheus, content: {text/plain: {schema: {type: string}}}}
  /openapi.json:
    get:
      operationId: getDescription
      responses:
        '200': {description: This description, content: {application/json: {schema: {type: object}}}}
  /:
    get:
      operationId: getRoot
      responses:
        '200': {$ref: '#/components/responses/Tables'}
  /tables:
    get:
      operationId: listTables
      responses:
        '200': {$ref: '#/components/responses/Tables'}
  /tables/{table}:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: getRow
      parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/sort'}]
      responses:
        '200': {$ref: '#/components/responses/Document'}
        '422': {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteRow
      parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/sort'}]
      responses:
        '200': {$ref: '#/components/responses/Document'}
        '422': {$ref: '#/components/responses/Error'}
    put:
      operationId: upsertRow
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Upsert'}}}
      responses:
        '200':
          description: The row before and after
          content: {application/json: {schema: {$ref: '#/components/schemas/Upserted'}}}
        '413': {$ref: '#/components/responses/Error'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/batch:
    parameters: [{$ref: '#/components/parameters/table'}]
    post:
      operationId: upsertRows
      summary: Makes each upsert in turn, all in one commit
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, maxItems: 10000, items: {$ref: '#/components/schemas/Upsert'}}
      responses:
        '200':
          description: Each row before and after
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Upserted'}}}}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/info:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: getTableInfo
      responses:
        '200': {description: Its sizes, content: {application/json: {schema: {$ref: '#/components/schemas/Info'}}}}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/scan:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: scanTable
      parameters: &scan
        - $ref: '#/components/parameters/hash'
        - name: since
          in: query
          description: The first sort key, included either way; or each item of the last page's `next`
          schema: {type: array, maxItems: 3, items: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 20}}
        - {name: backward, in: query, schema: {type: boolean, default: false}}
      responses:
        '200': {$ref: '#/components/responses/Page'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/indices/{index}:
    parameters: [{$ref: '#/components/parameters/table'}, {$ref: '#/components/parameters/index'}]
    get:
      operationId: getFirstInIndex
      parameters: [{$ref: '#/components/parameters/hash'}, {$ref: '#/components/parameters/sort'}]
      responses:
        '200': {$ref: '#/components/responses/Document'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/indices/{index}/scan:
    parameters: [{$ref: '#/components/parameters/table'}, {$ref: '#/components/parameters/index'}]
    get:
      operationId: scanIndex
      parameters: *scan
      responses:
        '200': {$ref: '#/components/responses/Page'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/definition:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: getDefinition
      responses:
        '200': {$ref: '#/components/responses/Definition'}
        '422': {$ref: '#/components/responses/Error'}
    put:
      operationId: defineTable
      summary: Creates the table, or changes it to fit
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: '#/components/schemas/Definition'}}}
      responses:
        '200': {$ref: '#/components/responses/Definition'}
        '422': {$ref: '#/components/responses/Error'}
    delete:
      operationId: dropTable
      summary: Drops the table, with its rows, expiries and subscribers
      responses:
        '204': {description: It is gone}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/events:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: followExpiries
      summary: Expired documents. With no position given, they start at the oldest that is kept.
      parameters:
        - {$ref: '#/components/parameters/lastEventId'}
        - &after {name: after, in: query, description: 'An id, or `now`', schema: {type: string, pattern: '^([0-9]+|now)$'}}
        - name: subscriber
          in: query
          description: Starts where this subscriber is, which is made if it is new. A position acknowledges for it.
          schema: {type: string}
        - {$ref: '#/components/parameters/follow'}
      responses:
        '200':
          description: Server-sent events
          content:
            text/event-stream: {schema: {type: string}, x-event-data: {$ref: '#/components/schemas/Expired'}}
        '410': {$ref: '#/components/responses/Error'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/subscribers:
    parameters: [{$ref: '#/components/parameters/table'}]
    get:
      operationId: listSubscribers
      responses:
        '200': {$ref: '#/components/responses/Positions'}
        '422': {$ref: '#/components/responses/Error'}
  /tables/{table}/subscribers/{name}:
    parameters: [{$ref: '#/components/parameters/table'}, {$ref: '#/components/parameters/name'}]
    put:
      operationId: acknowledgeExpiries
      summary: Makes the subscriber if it is new, and records that it is done with every id up to `after`
      parameters: [*after]
      responses:
        '200': {$ref: '#/components/responses/Position'}
        '422': {$ref: '#/components/responses/Error'}
    delete:
      operationId: removeSubscriber
      responses:
        '204': {description: It is gone}
        '422': {$ref: '#/components/responses/Error'}
  /spaces:
    get:
      operationId: listSpaces
      responses:
        '200':
          description: Their names
          content:
            application/json:
              schema: {type: object, required: [spaces], properties: {spaces: {type: array, items: {type: string}}}}
  /spaces/{space}:
    parameters: [{$ref: '#/components/parameters/space'}]
    delete:
      operationId: dropSpace
      responses:
        '204': {description: It is gone}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
  /spaces/{space}/keys:
    parameters: [{$ref: '#/components/parameters/space'}]
    get:
      operationId: scanSpace
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
        - {name: from, in: query, description: The least key, schema: {type: string}}
        - {name: to, in: query, description: The least key past the range, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
        - {name: reverse, in: query, schema: {type: boolean, default: false}}
        - {name: keysOnly, in: query, schema: {type: boolean, default: false}}
      responses:
        '200':
          description: A page, which also ends after 16 MiB
          content:
            application/json:
              schema:
                type: object
                required: [entries]
                additionalProperties: false
                properties:
                  entries: {type: array, items: {$ref: '#/components/schemas/Bytes', unevaluatedProperties: false}}
                  next: {type: string, description: The path and query of the next page}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
  /spaces/{space}/keys/{key}:
    parameters:
      - {$ref: '#/components/parameters/space'}
      - {name: key, in: path, required: true, description: 'Any bytes, percent-encoded', schema: {type: string}}
    get:
      operationId: getValue
      responses:
        '200': {description: The value, content: {application/octet-stream: {}}}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
    put:
      operationId: putValue
      summary: Sets the key, and makes the space if it is missing
      parameters:
        - {name: ttl, in: query, description: Milliseconds to live, schema: {type: integer, minimum: 0}}
      requestBody: {content: {application/octet-stream: {}}}
      responses:
        '204': {description: It is stored}
        '400': {$ref: '#/components/responses/Error'}
        '413': {$ref: '#/components/responses/Error'}
    delete:
      operationId: deleteValue
      responses:
        '204': {description: The key is absent now}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
  /batch:
    post:
      operationId: commitBatch
      summary: Applies all changes in order, or none
      description: >-
        A put has a key, a value and perhaps a ttl in milliseconds. A deleteRange has from and to.
        A require has the commit fail with 409 unless the key holds the value, or with no value is absent.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: array
              maxItems: 10000
              items:
                $ref: '#/components/schemas/Bytes'
                required: [op, space]
                unevaluatedProperties: false
                properties:
                  op: {enum: [put, delete, deleteRange, require]}
                  space: {type: string}
                  ttl: {type: integer, minimum: 0}
      responses:
        '200':
          description: The commit's number
          content:
            application/json:
              schema: {type: object, required: [sequence], properties: {sequence: {type: integer}}}
        '400': {$ref: '#/components/responses/Error'}
        '409': {$ref: '#/components/responses/Error'}
  /changes:
    get:
      operationId: followChanges
      summary: The changes of the plain spaces. With no position given, they start now.
      parameters:
        - {$ref: '#/components/parameters/lastEventId'}
        - {$ref: '#/components/parameters/after'}
        - name: consumer
          in: query
          description: Starts where this consumer is, which is made if it is new. A position acknowledges for it.
          schema: {type: string}
        - {$ref: '#/components/parameters/follow'}
      responses:
        '200':
          description: Server-sent events. The last change of a commit has the commit's number as its id.
          content:
            text/event-stream: {schema: {type: string}, x-event-data: {$ref: '#/components/schemas/Change'}}
        '400': {$ref: '#/components/responses/Error'}
        '410': {$ref: '#/components/responses/Error'}
  /consumers:
    get:
      operationId: listConsumers
      responses:
        '200': {$ref: '#/components/responses/Positions'}
  /consumers/{name}:
    parameters: [{$ref: '#/components/parameters/name'}]
    put:
      operationId: acknowledgeChanges
      summary: Makes the consumer if it is new, and records that it is done with every commit up to `after`
      parameters: [{$ref: '#/components/parameters/after'}]
      responses:
        '200': {$ref: '#/components/responses/Position'}
        '400': {$ref: '#/components/responses/Error'}
    delete:
      operationId: removeConsumer
      responses:
        '204': {description: It is gone}
        '400': {$ref: '#/components/responses/Error'}
        '404': {$ref: '#/components/responses/Error'}
components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    table: {name: table, in: path, required: true, schema: {type: string}}
    index: {name: index, in: path, required: true, schema: {type: string}}
    space: {name: space, in: path, required: true, schema: {type: string}}
    name: {name: name, in: path, required: true, schema: {type: string}}
    hash: {name: hash, in: query, required: true, schema: {type: string}}
    sort: {name: sort, in: query, schema: {type: string}}
    after: {name: after, in: query, schema: {type: integer, minimum: 0}}
    follow:
      {name: follow, in: query, description: Whether to wait for more, schema: {type: boolean, default: true}}
    lastEventId:
      {name: Last-Event-ID, in: header, description: It outranks `after`, schema: {type: integer, minimum: 0}}
  responses:
    Error:
      description: Nothing was changed
      content:
        application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}
    Document:
      description: The row's document
      content: {application/json: {schema: {type: object}}}
    Definition:
      description: The table's definition
      content: {application/json: {schema: {$ref: '#/components/schemas/Definition'}}}
    Tables:
      description: Every table
      content:
        application/json:
          schema:
            type: object
            required: [tables]
            properties: {tables: {type: array, items: {$ref: '#/components/schemas/Info'}}}
    Page:
      description: Rows as they were at one moment. A page also ends after 16 MiB.
      content:
        application/json:
          schema:
            type: object
            required: [values]
            additionalProperties: false
            properties:
              values: {type: array, items: {type: object}}
              next:
                description: >-
                  The first row that is not here, left out at the end: its sort key, or in an index that index's
                  sort key and then the row's hash and sort keys
                type: [string, integer, array]
                minItems: 3
                maxItems: 3
                items: {type: [string, integer, 'null']}
    Position:
      description: The last that it has acknowledged
      content:
        application/json: {schema: {type: object, required: [after], properties: {after: {type: integer}}}}
    Positions:
      description: The last that each has acknowledged, by its name
      content: {application/json: {schema: {type: object, additionalProperties: {type: integer}}}}
  schemas:
    Definition:
      type: object
      required: [fields, hashKey]
      additionalProperties: false
      properties:
        fields: {type: object, additionalProperties: {enum: [string, integer]}}
        hashKey: {type: string}
        sortKey: {type: string}
        expireKey: {type: string}
        expireKeyRequired: {type: boolean, default: false}
        subIndices:
          type: object
          additionalProperties:
            type: object
            required: [hashKey]
            additionalProperties: false
            properties: {hashKey: {type: string}, sortKey: {type: string}}
        eventTtl: {type: integer, minimum: 0, default: 86400000}
    Info:
      type: object
      required: [name, size, subIndices, expireKeyRequired]
      additionalProperties: false
      properties:
        name: {type: string}
        size: {type: integer}
        subIndices: {type: object, additionalProperties: {type: integer}}
        expireKeyRequired: {type: boolean}
    Upsert:
      type: object
      additionalProperties: false
      properties: {$set: {type: [object, 'null']}, $setOnInsert: {type: [object, 'null']}}
    Upserted:
      type: object
      required: [old, new, replaced]
      additionalProperties: false
      properties: {old: {type: [object, 'null']}, new: {type: object}, replaced: {type: boolean}}
    Expired:
      type: object
      required: [id, table, document]
      additionalProperties: false
      properties: {id: {type: integer}, table: {type: string}, document: {type: object}}
    Bytes:
      description: Bytes that are not UTF-8 go in the field whose name ends in `_base64`.
      type: object
      properties:
        key: &text {type: string}
        key_base64: &base64 {type: string, contentEncoding: base64}
        value: *text
        value_base64: *base64
        from: *text
        from_base64: *base64
        to: *text
        to_base64: *base64
    Change:
      $ref: '#/components/schemas/Bytes'
      required: [op, space, sequence, endsCommit]
      unevaluatedProperties: false
      properties:
        op: {enum: [put, delete, deleteRange, expired, defineSpace, dropSpace]}
        space: {type: string}
        sequence: {type: integer}
        endsCommit: {type: boolean}
        expiresAt: {type: integer, description: Milliseconds since the Unix epoch}
