interface SignInOptions {
  passkey: boolean; password: boolean; invite: boolean; token: boolean;
  oidc: { label: string } | null; passkey_origin: string | null;
}
interface Passkey { id: string; label: string; origin: string; created_at: string }
