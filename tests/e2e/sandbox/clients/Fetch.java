import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;

/** Prints a page twice, once with each of Java's HTTP clients. */
class Fetch {
    public static void main(String[] arguments) throws Exception {
        URI address = URI.create(arguments[0]);
        address.toURL().openStream().transferTo(System.out);
        System.out.print(HttpClient.newHttpClient()
            .send(HttpRequest.newBuilder(address).build(), HttpResponse.BodyHandlers.ofString())
            .body());
        System.exit(0);
    }
}
