/** An open database, and the work that a thread does in it with its part of the keys. */
interface Store {
  int BATCH_PUTS = 100;

  void put(Part part) throws Exception;

  void batch(Part part) throws Exception;

  void get(Part part) throws Exception;

  void scan(Part part) throws Exception;

  void sync() throws Exception;

  void settle() throws Exception;

  void close() throws Exception;
}
