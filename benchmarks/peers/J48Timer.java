import weka.classifiers.Evaluation;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.converters.ConverterUtils.DataSource;

/** For each line of input, fits J48 and prints the seconds that it took and the accuracy on the training rows. */
public class J48Timer {
    public static void main(String[] arguments) throws Exception {
        Instances rows = DataSource.read(arguments[0]);
        rows.setClassIndex(rows.numAttributes() - 1);
        java.util.Scanner orders = new java.util.Scanner(System.in);
        while (orders.hasNextLine()) {
            orders.nextLine();
            J48 tree = new J48();
            long started = System.nanoTime();
            tree.buildClassifier(rows);
            double seconds = (System.nanoTime() - started) / 1e9;
            Evaluation scored = new Evaluation(rows);
            scored.evaluateModel(tree, rows);
            System.out.println(seconds + " " + scored.pctCorrect() / 100);
        }
    }
}
