package dev.neap;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/** A {@code neap_documents}, as the glue packs it. */
record Documents(List<String> texts, long[] ids, byte[] next) {
  static Documents unpack(byte[] packed) {
    ByteBuffer heads = ByteBuffer.wrap(packed).order(ByteOrder.nativeOrder());
    var texts = new String[(int) heads.getLong(Abi.DOCUMENTS_COUNT)];
    var ids = new long[texts.length];
    int offset = Abi.DOCUMENTS_SIZE + texts.length * Abi.DOCUMENT_SIZE;
    for (int i = 0; i < texts.length; i++) {
      int item = Abi.DOCUMENTS_SIZE + i * Abi.DOCUMENT_SIZE;
      int length = (int) heads.getLong(item + Abi.DOCUMENT_LEN);
      texts[i] = new String(packed, offset, length, UTF_8);
      ids[i] = heads.getLong(item + Abi.DOCUMENT_ID);
      offset += length;
    }
    return new Documents(List.of(texts), ids, Arrays.copyOfRange(packed, offset, packed.length));
  }
}
