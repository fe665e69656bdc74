// Spends its time in hotMethod, and prints its pid. Given an argument, it goes on until there is a
// file called "stop".
public class Hot {
  static int hotMethod(int turns, long[] unused) {
    int sum = 1;
    for (int i = 0; i < turns; i++) sum = (sum * 31 + i) ^ (sum >>> 3);
    return sum;
  }

  public static void main(String[] arguments) {
    System.out.println(ProcessHandle.current().pid());
    int total = 0;
    if (arguments.length > 0) {
      for (int i = 0; !new java.io.File("stop").exists(); i++) {
        total ^= hotMethod(2000000, null);
        if (i == 10) System.out.println("warm");
      }
      return;
    }
    for (int i = 0; i < 4000; i++) total ^= hotMethod(100000, null);
    System.out.println(total);
  }
}
